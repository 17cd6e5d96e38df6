package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	driver "modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
)

var sqliteDialect = dialect{
	quoteMark: `"`,
	param:     func(n int) string { return "?" + strconv.Itoa(n) },
	types:     map[event.Type]string{event.String: "TEXT", event.Int: "INTEGER", event.Time: "DATETIME", event.Float: "REAL", event.Bool: "BOOLEAN"},
	idType:    "BLOB", nameType: "TEXT", sumType: "INTEGER",
	describe: `SELECT name, type, "notnull" AND dflt_value IS NULL AND NOT (pk AND upper(type) = 'INTEGER'),
			name IN (SELECT max(part.name) FROM pragma_index_list(?2) AS i, pragma_index_info(i.name) AS part
				WHERE i."unique" AND NOT i.partial GROUP BY i.name HAVING count(*) = 1) IS TRUE, ''
		FROM pragma_table_info(?2) WHERE ?1 = ''`,
	onConflict: standardConflict, alias: " AS had", had: "had.%s", offered: "excluded.%s", least: "min", greatest: "max",
}

func sqliteFile(name string, env component.Env) (database, error) {
	if strings.HasPrefix(name, "//") || strings.HasPrefix(name, "~") || strings.Contains(name, "?") || name == "" || name == ":memory:" {
		return database{}, setting.Errorf("url", `must be sqlite: and a plain path, as in "sqlite:web.db" or "sqlite:/var/lib/web.db"`)
	}
	path, err := filepath.Abs(env.Path(name))
	return database{dialect: &sqliteDialect, place: "SQLite file " + path, file: path, dial: func(ctx context.Context) (conn, error) {
		if err := disk.MkdirAll(disk.OS{}, filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		s, err := openSQLite(ctx, path, "rwc")
		if err == nil {
			s.counts = env.Output.Groups != nil
			if err = s.setUp(ctx); err == nil {
				return s, nil
			}
			s.close()
		}
		return nil, cmp.Or(disk.TryFolder(filepath.Dir(path)), err) // SQLite does not say why it cannot write
	}}, err
}

type sqlite struct {
	*session
	path     string
	file     os.FileInfo
	counts   bool // it writes groups
	turnEnds time.Time
}

func openSQLite(ctx context.Context, path, mode string) (*sqlite, error) {
	uri := url.URL{Scheme: "file", Path: path, RawQuery: fmt.Sprintf("mode=%s&_busy_timeout=%d", mode, lockLimit.Milliseconds())}
	connector, err := driver.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	s := &sqlite{path: path}
	if s.session, err = openSession(ctx, connector); err != nil {
		return nil, err
	}
	return s, nil
}

// setUp chooses the write-ahead log, with which readers and the writer do not wait for each other.
func (s *sqlite) setUp(ctx context.Context) (err error) {
	cacheKiB := 1 << 10
	if s.counts { // groups go all over an index, while events go to the end
		cacheKiB = 8 << 10
	}
	err = s.inTurn(ctx, "PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA journal_size_limit = 67108864", fmt.Sprint("PRAGMA cache_size = ", -cacheKiB))
	if err == nil {
		s.file, err = os.Stat(s.path)
	}
	return err
}

// inTurn runs statements that need the file's write lock. SQLite has no queue for that: its holder could take it again and again
// while others sleep. So whoever waits for it holds a lock on a second file, and the holder needs that for its next transaction.
func (s *sqlite) inTurn(ctx context.Context, statements ...string) error {
	began := time.Now()
	if began.Before(s.turnEnds) {
		return s.run(ctx, statements...)
	}
	turn, err := lockFile(ctx, s.path+"-turn")
	if err != nil {
		return err
	}
	release := func() { _ = turn.Close() } // it is empty
	if err = s.run(ctx, statements...); err != nil || s.counts || time.Since(began) < extraTurn/2 {
		release()
		return err
	}
	s.turnEnds = time.Now().Add(extraTurn)
	time.AfterFunc(extraTurn, release)
	return nil
}

// extraTurn lets a writer of events that had to wait begin a second transaction. The wait has made its
// first one due at once, so beside a sink with a steady trickle it would get only a batch for each turn.
const extraTurn = 200 * time.Millisecond

func lockFile(ctx context.Context, path string) (*os.File, error) {
	turn, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	for err == nil {
		if err = unix.Flock(int(turn.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return turn, nil
		} else if errors.Is(err, unix.EWOULDBLOCK) {
			time.Sleep(5 * time.Millisecond)
			err = ctx.Err()
		}
	}
	_ = turn.Close() // if it is open
	return nil, err
}

// alive is false once the file has been removed or replaced, when nobody could read what the session writes.
func (s *sqlite) alive(context.Context) bool {
	now, err := os.Stat(s.path)
	return err == nil && os.SameFile(now, s.file)
}

func (s *sqlite) begin(ctx context.Context) error { return s.inTurn(ctx, "BEGIN IMMEDIATE") }

func (s *sqlite) commit(ctx context.Context) error { return s.run(ctx, "COMMIT") }

func (s *sqlite) alter(ctx context.Context, statement string) error { return s.inTurn(ctx, statement) }

func (s *sqlite) maxText() int { return lib.SQLITE_MAX_LENGTH }

// insert goes row by row, which costs no more here. Nothing waits within a transaction, and
// a context that can end would cost a goroutine for each row.
func (s *sqlite) insert(ctx context.Context, into *layout, r *rows, from, to int) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	stored, err := s.store(context.WithoutCancel(ctx), into, r, from, to, 1)
	said, is := errors.AsType[*driver.Error](err)
	if !is || !slices.Contains([]int{lib.SQLITE_CONSTRAINT, lib.SQLITE_MISMATCH, lib.SQLITE_TOOBIG}, said.Code()&0xff) {
		return stored, err
	}
	if s.run(ctx, "BEGIN") == nil {
		return 0, fmt.Errorf("the table rolls back the whole transaction for one row; have it ABORT instead: %w", err)
	}
	if stored > 0 { // the row after those is refused again in the next call
		return stored, nil
	}
	return 1, refusal{said.Error()}
}
