package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// OS is the real file system.
type OS struct{}

type osFile struct{ *os.File }

// The mask can be read only by setting it, which is safe before main starts.
var umask = func() fs.FileMode {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return fs.FileMode(mask)
}()

func (OS) Open(name string, flag int, perm fs.FileMode) (File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (OS) Size(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (OS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func (OS) Mkdir(dir string, perm fs.FileMode) error { return os.Mkdir(dir, perm) }
func (OS) Rename(from, to string) error             { return os.Rename(from, to) }

// Remove does not wait while a large file's space is freed, which with a mount's discard option
// takes tenths of a second. That happens when its last descriptor closes.
func (o OS) Remove(name string) error {
	const large = 16 << 20
	if size, _ := o.Size(name); size >= large {
		if f, err := os.Open(name); err == nil {
			defer func() { go f.Close() }() //nolint:errcheck // it was not written
		}
	}
	return os.Remove(name)
}

func (OS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (OS) Link(from, to string) error {
	dir := filepath.Dir(to)
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	// A link would not get the group or the ACL that this directory hands down.
	aclSize, _ := unix.Getxattr(dir, "system.posix_acl_default", nil)
	if info.Mode()&fs.ModeSetgid != 0 || aclSize > 0 {
		return errors.ErrUnsupported
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	return os.Chmod(to, 0o666&^umask)
}

func (OS) Free(dir string) (int64, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(st.Bavail * uint64(st.Bsize)), nil
}

func (OS) Lock(name string) (io.Closer, error) {
	if err := CheckOwner(name); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, PrivateFile)
	if err != nil {
		return nil, err
	}
	const pidWidth = 10
	if err = tryLock(f, unix.LOCK_EX); errors.Is(err, ErrLocked) {
		time.Sleep(20 * time.Millisecond) // Probe has it for a moment
		err = tryLock(f, unix.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	_, _ = fmt.Fprintf(f, "%-*d\n", pidWidth, os.Getpid()) // only for messages; a full disk must not stop the start
	return f, nil
}

// Probe gives ErrLocked if a process has a lock file. It makes and changes nothing.
func Probe(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(tryLock(f, unix.LOCK_SH), f.Close())
}

func tryLock(f *os.File, how int) error {
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		var pid int
		_, _ = fmt.Fscan(io.NewSectionReader(f, 0, 32), &pid)
		return fmt.Errorf("%w (process %d)", ErrLocked, pid)
	}
	return err
}

// Owner tells whose state a lock file guards: its own user and group, or before it exists those of its folder.
func Owner(lock string) (uid, gid int, err error) {
	var st unix.Stat_t
	if err = unix.Stat(lock, &st); errors.Is(err, fs.ErrNotExist) {
		err = unix.Stat(filepath.Dir(lock), &st)
	}
	return int(st.Uid), int(st.Gid), err
}

// CheckOwner keeps root from leaving files where another user must read and replace them.
func CheckOwner(lock string) error {
	if uid, _, err := Owner(lock); err == nil && uid != 0 && os.Geteuid() == 0 {
		return fmt.Errorf("it belongs to user %d, who could not read what root writes there; run as that user, or chown -R it", uid)
	}
	return nil
}
