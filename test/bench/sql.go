package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"weblog-agent/test/services"
)

// intoPostgres races the agent's whole life, with reading, parsing and the file channel,
// against psql's \copy of the same rows, ready in a file, into the same table.
func intoPostgres(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{null: true, json: true}, b.hdfsLines, 1)
	if err != nil {
		return err
	}
	db, err := services.StartSQL(ctx, services.PostgreSQL)
	if err != nil {
		return err
	}
	defer db.Close()
	ours, err := best(ctx, name, b.sqlAgent(db, ""), t, b.runs)
	if err != nil {
		return err
	}
	rows := filepath.Join(filepath.Dir(t.in), "rows.tsv")
	if _, err := db.Ask(ctx, fmt.Sprintf(`\copy hits TO '%s'`, rows)); err != nil {
		return err
	}
	psql := program{name: `psql's \copy`, run: func(ctx context.Context, t trial) (services.Cost, error) {
		if _, err := db.Ask(ctx, "TRUNCATE hits", "CHECKPOINT"); err != nil {
			return services.Cost{}, err
		}
		cmd := db.Client(ctx)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`\copy hits FROM '%s'`, rows))
		cost, err := timeCommand(ctx, cmd, t.file("psql.log"))
		return cost, cmp.Or(err, checkTable(ctx, db, t, "count(*)"))
	}}
	theirs, err := best(ctx, name, psql, t, b.runs)
	if err == nil {
		b.report.addRace(name, race{t.load, psql, 0.5, 0}, t.log.Lines, ours, theirs)
	}
	return err
}

// intoEachDatabase times events, and groups. The varied log has an address for each ten lines, and a URL for each line.
func intoEachDatabase(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{null: true, json: true, enrich: true}, b.hdfsLines, 1)
	if err != nil {
		return err
	}
	for _, kind := range services.SQLKinds {
		if err := b.intoDatabase(ctx, fmt.Sprintf("%s, %s", name, kind), kind, t); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) intoDatabase(ctx context.Context, name string, kind services.SQLKind, t trial) error {
	db, err := services.StartSQL(ctx, kind)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, key := range []string{"", "client_ip", "url"} {
		cost, err := best(ctx, strings.TrimSpace(name+" "+key), b.sqlAgent(db, key), t, b.runs)
		if err != nil {
			return err
		}
		rows, err := db.Ask(ctx, "SELECT count(*) FROM hits")
		if err != nil {
			return err
		}
		what := "events"
		if key != "" {
			what = strings.TrimSpace(rows) + " groups"
		}
		b.report.addSource(name+", "+what, t.log.Lines, cost)
	}
	return nil
}

// sqlAgent makes the table hits anew, of events or of counts by a key.
func (b *bench) sqlAgent(db *services.SQL, key string) program {
	groups, events := "", "count(*)"
	if key != "" {
		groups, events = fmt.Sprintf("group_by = [%q]\n  sum = [\"bytes as bytes\"]", key), "sum(count)"
	}
	return program{name: agentName, run: func(ctx context.Context, t trial) (services.Cost, error) {
		reset := []string{"DROP TABLE IF EXISTS hits"}
		if db.Kind == services.PostgreSQL {
			reset = append(reset, "CHECKPOINT")
		}
		if _, err := db.Ask(ctx, reset...); err != nil {
			return services.Cost{}, err
		}
		config := tailSource(t, accessLog) + block("sink", "sql", "out", set("url", db.URL(services.SQLUser)), `table = "hits"`, groups)
		cost, err := b.runOnce(ctx, t, config, nil)
		return cost, cmp.Or(err, checkTable(ctx, db, t, events))
	}}
}

// checkTable wants as many events and bytes as the log has.
func checkTable(ctx context.Context, db *services.SQL, t trial, events string) error {
	bytes := 0
	for n := range t.log.Lines {
		bytes += t.log.Request(n).Bytes
	}
	got, err := db.Ask(ctx, "SELECT "+events+", sum(bytes) FROM hits")
	if want := fmt.Sprintf("%d\t%d\n", t.log.Lines, bytes); err == nil && got != want {
		return fmt.Errorf("the table has the events and bytes %q, not %q", got, want)
	}
	return err
}
