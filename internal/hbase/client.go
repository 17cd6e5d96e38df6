// Package hbase is a client of HBase's native protocol that does one thing: it puts rows in a table.
package hbase

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/kerberos"
)

const (
	// A server takes a call's regions in turn, and syncs its log for each, so several calls keep it busier.
	lanesPerServer = 4
	maxCalls       = 32

	firstBackoff = 20 * time.Millisecond
	maxBackoff   = 500 * time.Millisecond
)

// Options say where rows go, and as whom.
type Options struct {
	ZooKeeper []string // host:port
	Znode     string
	Table     string // with its namespace, unless that is the default one

	User            string          // without Kerberos
	Kerberos        *kerberos.Login // or nil
	ServerPrincipal string          // _HOST stands for a server's name

	// For the commands that messages suggest.
	Family, CreateOptions string
}

// Client serves one goroutine at a time. It connects when it is used.
type Client struct {
	Options
	regions regions
	fresh   bool // no row has failed since the regions were listed
	lanes   map[laneID]*lane
}

// locate finds the table's regions, unless they are known.
func (c *Client) locate(ctx context.Context) error {
	if c.fresh {
		return nil
	}
	all, err := c.listRegions(ctx)
	if err != nil {
		return err
	}
	lanes, counts := map[laneID]*lane{}, map[string]int{}
	for _, r := range all {
		id := laneID{r.server, counts[r.server] % lanesPerServer}
		if counts[r.server]++; lanes[id] == nil {
			if lanes[id] = c.lanes[id]; lanes[id] == nil {
				lanes[id] = &lane{client: c, server: r.server}
			}
			delete(c.lanes, id)
		}
		r.lane = lanes[id]
	}
	c.Close()
	c.regions, c.lanes, c.fresh = all, lanes, true
	return nil
}

// Put stores rows, or lists them as refused. It sends again those that fail,
// until none has got through for as long as patience; they then stay in rows.
func (c *Client) Put(ctx context.Context, rows *Rows, patience time.Duration) error {
	progress := time.Now()
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		before := rows.Len()
		err := c.round(ctx, rows)
		if rows.Len() < before {
			progress = time.Now()
		}
		if err == nil || time.Since(progress) >= patience {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}

// round sends each row once, to all servers at the same time.
func (c *Client) round(ctx context.Context, rows *Rows) error {
	if err := c.locate(ctx); err != nil {
		return err
	}
	for i := range rows.rows {
		w := &rows.rows[i]
		w.err = errUnanswered
		if w.region = c.regions.find(rows.key(w)); w.region != nil && w.region.server != "" {
			if len(w.region.rows) == 0 {
				w.region.lane.regions = append(w.region.lane.regions, w.region)
			}
			w.region.rows = append(w.region.rows, w)
		}
	}
	var calls errgroup.Group
	calls.SetLimit(maxCalls)
	for _, l := range c.lanes {
		if len(l.regions) > 0 {
			calls.Go(func() error { l.run(ctx, rows); return nil })
		}
	}
	_ = calls.Wait() // each row has its own error

	failed := rows.settle()
	switch c.fresh = failed == nil; {
	case failed == nil:
		return nil
	case failed.region == nil || failed.region.server == "":
		return fmt.Errorf("no server holds the region of table %s for key %.100q; it may be splitting or moving", c.Table, rows.key(failed))
	}
	return c.explain(failed.region.server, failed.err)
}

// Close ends the connections. The client can be used again.
func (c *Client) Close() {
	for _, l := range c.lanes {
		l.close()
	}
}
