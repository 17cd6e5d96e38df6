package test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// smallDiskSite has data_dir on a volume of 48 MiB, and a sink that is down until mend is called.
func smallDiskSite(t *testing.T, settings ...string) (s *site, mend func()) {
	s = newSite(t)
	volume := s.path("agent.data")
	must(t, os.Mkdir(volume, 0o700))
	if err := syscall.Mount("tmpfs", volume, "tmpfs", 0, "size=48m"); err != nil {
		t.Skip("cannot mount a small volume:", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(volume, syscall.MNT_DETACH)) })
	s.configure(tailSource, s.out().sink("local", "", settings...))
	must(t, os.WriteFile(s.path("out"), nil, 0o644)) // where the folder should be
	return s, func() { must(t, os.Remove(s.path("out"))) }
}

// tooMany lines are more than the small volume holds.
const tooMany = 250_000

// The default roll_size is above the volume's size, so the file has to close early.
func TestOpenFileFillsTheDisk(t *testing.T) {
	t.Parallel()
	s, mend := smallDiskSite(t)
	mend()
	d := s.start()
	const step = 10_000 // the sink keeps up, so only its open file takes room
	for n := step; n <= tooMany; n += step {
		s.log(requests(n-step, n))
		d.awaitTaken("local", n)
	}
	d.stop(syscall.SIGTERM)
	s.out().read(t, "local").wantOnce(t, requests(0, tooMany))
	s.wantSettled("local", tooMany)
}

func TestBacklogFillsTheDisk(t *testing.T) {
	t.Parallel()
	s, mend := smallDiskSite(t)
	lines := tooMany
	s.log(requests(0, lines))
	d := s.start()
	d.await("a full disk", func() bool {
		s.log(requests(lines, lines+1)) // all the others may have fitted, if the channel packed them
		lines++
		return strings.Contains(s.printed(), "is free on the disk of "+s.path("agent.data"))
	})
	d.awaitSaying("cannot publish " + s.path("out/local"))

	mend()
	d.awaitTaken("local", lines)
	d.stop(syscall.SIGTERM)
	s.out().read(t, "local").wantOnce(t, requests(0, lines))
	s.wantSettled("local", lines)
}

func fillToLastByte(t *testing.T, path string) {
	t.Helper()
	if err := os.WriteFile(path, make([]byte, 64<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the volume: %v", err)
	}
}

func TestSomethingElseFillsTheDisk(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			t.Parallel()
			s, mend := smallDiskSite(t, "roll_count = 1000")
			s.log(requests(0, 10_000))
			d := s.start()
			d.await("ten spools", func() bool { return len(s.inDataDir("sinks/*/spool/*")) == 10 })
			d.awaitSaying("cannot publish")

			filler := s.path("agent.data/filler")
			fillToLastByte(t, filler)
			if restart {
				d.Kill()
				d = s.start()
			}
			s.log(requests(10_000, 20_000))
			d.awaitSaying("is free on the disk of " + s.path("agent.data"))

			mend()
			d.await("the backlog to leave the full disk", func() bool {
				files, _ := os.ReadDir(s.path("out/local")) // not there at first
				return len(files) >= 10 && !strings.HasPrefix(files[0].Name(), ".")
			})
			must(t, os.Remove(filler))
			d.awaitTaken("local", 20_000)
			d.stop(syscall.SIGTERM)
			s.out().read(t, "local").wantOnce(t, requests(0, 20_000))
			s.wantSettled("local", 20_000)
		})
	}
}
