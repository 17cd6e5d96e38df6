package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"weblog-agent/test/services"
)

// s3Store is read with Rclone.
type s3Store struct{ *services.S3 }

const s3Root = "bench"

func (s s3Store) root() string { return s.URL(s3Root) }

func (s s3Store) clear(ctx context.Context) error {
	_, err := s.Rclone(ctx, "delete", s.Remote(s3Root))
	return err
}

func (s s3Store) list(ctx context.Context) ([]string, error) {
	listing, err := s.Rclone(ctx, "lsf", "--recursive", "--files-only", s.Remote(s3Root))
	return strings.Fields(listing), err
}

func (s s3Store) cat(ctx context.Context, w io.Writer, files []string) (err error) {
	for i := 0; i < len(files) && err == nil; i++ {
		cmd := s.RcloneCommand(ctx, "cat", s.Remote(s3Root+"/"+files[i]))
		cmd.Stdout = w
		err = cmd.Run()
	}
	return err
}

// intoS3 sets the agent beside Rclone, which only copies the finished log, and so shows what the server allows.
func intoS3(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{}, b.hdfsLines, 1)
	if err != nil {
		return err
	}
	server, err := services.StartS3(ctx, filepath.Join(b.dir, "s3"))
	if err != nil {
		return err
	}
	defer server.Close()
	t.out = s3Store{server}

	agent := b.agentOn(tailSource(t) + block("sink", "s3", "out", set("path", t.path()), server.Settings(server.Addr)))
	rclone := program{name: "rclone copy", run: func(ctx context.Context, t trial) (services.Cost, error) {
		return timeCommand(ctx, server.RcloneCommand(ctx, "copy", t.in, server.Remote(s3Root)), t.file("rclone.log"))
	}}
	return b.raceOn(ctx, name, race{yardstick: rclone}, agent, t)
}
