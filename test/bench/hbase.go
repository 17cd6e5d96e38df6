package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"time"

	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

const hbaseFamily = "info"

var hbaseColumns = []string{"time", "level", "thread", "logger", "client", "message"}

// hbaseCells are the columns of line n, as an application might log them.
func hbaseCells(t trial, n int) []string {
	r := t.log.Request(n)
	return []string{r.Time.UTC().Format(time.RFC3339), "INFO", fmt.Sprint("worker-", n%8), "store.web.Requests", r.ClientIP.String(), r.Method + " " + r.URL}
}

// hbaseRows races the agent's whole life, with reading, splitting and the file channel,
// against only the puts of a Java client that is warm and has its rows in memory.
func hbaseRows(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{null: true, json: true}, b.hdfsLines, 1) // it parses, and leaves no files
	if err != nil {
		return err
	}
	if err := t.rewrite(func(w io.Writer, t trial, n int) {
		_, _ = fmt.Fprintln(w, strings.Join(hbaseCells(t, n), "\t"))
	}); err != nil {
		return err
	}
	log.Print("starting HBase")
	cluster, err := services.StartHBase(ctx, filepath.Join(b.dir, "hbase"), services.HBaseOptions{})
	if err != nil {
		return err
	}
	defer cluster.Close()

	config := tailSource(t, interceptor("split", set("delimiter", "\t"), list("names", hbaseColumns...))) +
		block("sink", "hbase", "out", list("zookeeper", cluster.ZooKeeper), `table = "rows"`, set("family", hbaseFamily))
	contender := func(name string, fill func() (services.Cost, error)) program {
		return program{name: name, run: func(ctx context.Context, t trial) (cost services.Cost, err error) {
			err = withTable(ctx, cluster, "rows", func() (err error) {
				if cost, err = fill(); err != nil {
					return err
				}
				return checkRows(ctx, cluster, t)
			})
			return cost, err
		}}
	}
	agent := contender(agentName, func() (services.Cost, error) { return b.runOnce(ctx, t, config, nil) })
	java := contender("HBase's Java client", func() (cost services.Cost, err error) {
		err = withTable(ctx, cluster, "warm", func() (err error) {
			cost, err = cluster.Load(ctx, t.in, "warm", "rows", hbaseFamily, hbaseColumns)
			return err
		})
		return cost, err
	})
	if _, err := best(ctx, name+", to warm the server", agent, t, 2); err != nil {
		return err
	}
	return b.raceOn(ctx, name, race{t.load, java, 1, 1}, agent, t)
}

func withTable(ctx context.Context, cluster *services.HBase, table string, use func() error) error {
	if err := cluster.Create(ctx, table, hbaseFamily, 0, services.SaltSplits...); err != nil {
		return err
	}
	return errors.Join(use(), cluster.Admin(ctx, "disable", table), cluster.Admin(ctx, "drop", table))
}

// checkRows counts all rows, and reads every cell of those with one salt.
func checkRows(ctx context.Context, cluster *services.HBase, t trial) error {
	if n, err := cluster.Count(ctx, "rows"); err != nil || n != t.log.Lines {
		return errors.Join(err, fmt.Errorf("the table has %d of %d rows", n, t.log.Lines))
	}
	var wrong error
	err := cluster.Scan(ctx, "rows", "7", "8", func(row services.Row) {
		got := map[string]string{}
		for _, c := range row.Cells {
			got[c.Column] += c.Value
		}
		n, _ := samplelog.Number([]byte(got[hbaseFamily+":message"]))
		for i, want := range hbaseCells(t, n) {
			if got[hbaseFamily+":"+hbaseColumns[i]] != want || len(got) != len(hbaseColumns) {
				wrong = fmt.Errorf("line %d became %+v", n, row)
			}
		}
	})
	return errors.Join(err, wrong)
}
