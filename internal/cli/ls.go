package cli

import (
	"context"
	"fmt"
	"path"
	"strings"

	"weblog-agent/internal/printable"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/store"
)

type lsCommand struct {
	target
	Tiny setting.Size `default:"1MiB" placeholder:"SIZE" help:"Flag the files below this size, by default ${default}."`
}

func (c lsCommand) Run(inv invocation) error {
	return c.visit(inv, func(ctx context.Context, p *place) error {
		var files, folders, tiny int64
		var size setting.Size
		err := p.walk(ctx, func(dir store.Entry, entries []store.Entry) error {
			var rows strings.Builder
			filesBefore, sizeBefore := files, size
			for _, e := range entries {
				note := p.exclude(e)
				if note == "" {
					files, size = files+1, size+setting.Size(e.Size)
					if setting.Size(e.Size) < c.Tiny {
						tiny, note = tiny+1, "tiny"
					}
				}
				rows.WriteString(listing(e, note))
			}
			if files > filesBefore {
				folders++
			}
			heading := ""
			if dir.Dir {
				heading = fmt.Sprintf("%s  %s, %s\n", p.show(dir), count(files-filesBefore, "file"), size-sizeBefore)
			}
			_, err := fmt.Fprint(inv.stdout, heading, rows.String())
			return err
		})
		if err == nil {
			_, err = fmt.Fprintf(inv.stdout, "%s in %s, %s; tiny: %s%s\n", count(files, "file"), count(folders, "folder"), size, number(tiny), p.notCounted())
		}
		return err
	})
}

func listing(e store.Entry, note string) string {
	size, modified, name := setting.Size(e.Size).String(), e.Modified.UTC().Format("2006-01-02T15:04:05Z"), path.Base(e.Name)
	if e.Dir {
		size, modified, name = "", "", name+"/"
	}
	return fmt.Sprintf("  %-10s %9s  %-20s  %s\n", note, size, modified, printable.String(name))
}
