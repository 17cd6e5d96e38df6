package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Probe implements component.Prober.
func (s *sink) Probe(ctx context.Context) (found string, err error) {
	found = "can write to " + s.Destination()
	err = s.call(ctx, func(ctx context.Context) error {
		if s.conn, err = s.visit(ctx); s.conn == nil {
			found = "can create " + s.place
			return err
		}
		receipts, needed, err := s.table.receipts().inspect(ctx, s.conn)
		if err == nil {
			err = s.conn.rehearse(ctx, cmp.Or(needed, "EXPLAIN "+s.table.lockStatement("''", "''")))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", receiptsTable, err)
		}
		l, needed, err := s.table.inspect(ctx, s.conn)
		if l != nil && receipts != nil {
			err = s.checkGrouping(ctx)
		}
		switch {
		case err != nil:
			return err
		case l == nil:
			found = "can create " + s.Destination()
			return s.conn.rehearse(ctx, needed)
		case needed != "": // to try that would hold up the table's readers
			found = fmt.Sprintf("can see %s, and will run %s", s.Destination(), needed)
			return nil
		}
		return s.conn.rehearse(ctx, "EXPLAIN "+l.valuesStatement(1, "NULL"))
	})
	return found, err
}

// visit is dial without making anything. It gives no session for a file that is yet to be made.
func (d database) visit(ctx context.Context) (conn, error) {
	if d.file == "" {
		return d.dial(ctx)
	}
	dir := filepath.Dir(d.file)
	for errors.Is(unix.Access(dir, unix.F_OK), fs.ErrNotExist) {
		dir = filepath.Dir(dir)
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return nil, &os.PathError{Op: "write to", Path: dir, Err: err}
	}
	if err := unix.Access(d.file, unix.R_OK|unix.W_OK); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s, err := openSQLite(ctx, d.file, "rw")
	if err != nil {
		return nil, err
	}
	return s, nil
}
