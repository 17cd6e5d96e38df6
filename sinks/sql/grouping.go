package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Rows do not show how long their window is, or which keys their id is made of. So the
// row of receipts at which a table's writers take turns has that grouping as its token.

// SetWindow implements component.WindowTaker.
func (s *sink) SetWindow(window time.Duration) { s.window = window }

func (t *table) turnID() string { return "turn at " + t.name }

// grouping is kept in databases, so its recipe cannot change.
func (s *sink) grouping() string {
	var keys []string
	for _, c := range s.table.columns[:s.table.groups.Keys] {
		keys = append(keys, fmt.Sprintf("%s %s", c.Name, c.Type))
	}
	slices.Sort(keys)
	return fmt.Sprintf("%s %016x", s.window, xxhash.Sum64String(strings.Join(keys, ",")))
}

// takeTurn waits for the table's other writers of groups, and notes the grouping of the rows to come.
// Groups come in no order, over many batches, so writers that added to one table at once would deadlock.
func (s *sink) takeTurn(ctx context.Context) error {
	turn, err := s.lastReceipt(ctx, s.table.turnID())
	if err != nil || turn.Token == s.grouping() {
		return err
	}
	if err := s.refuseToMix(ctx, turn.Token); err != nil {
		return err
	}
	return s.writeReceipt(ctx, s.table.turnID(), receipt{Token: s.grouping()})
}

// checkGrouping tells early what takeTurn would refuse. It changes nothing, and waits for nobody.
func (s *sink) checkGrouping(ctx context.Context) error {
	if s.table.groups == nil {
		return nil
	}
	found, err := s.conn.query(ctx, fmt.Sprintf("SELECT token FROM %s WHERE id = %s", s.table.receipts().quoted(), s.param(1)), s.table.turnID())
	if err != nil || len(found) == 0 {
		return err
	}
	return s.refuseToMix(ctx, found[0][0])
}

// refuseToMix lets any grouping into a table that is empty, or for which none is noted.
func (s *sink) refuseToMix(ctx context.Context, noted string) error {
	if noted == "" || noted == s.grouping() {
		return nil
	}
	if rows, err := s.conn.query(ctx, "SELECT 1 FROM "+s.table.quoted()+" LIMIT 1"); err != nil || len(rows) == 0 {
		return err
	}
	const cure = ". Change that back, name another table, or empty this one"
	switch window, _, _ := strings.Cut(noted, " "); {
	case window == s.window.String():
		return errors.New("its rows are of another group_by than this sink's" + cure)
	case window == "0s":
		return errors.New("its rows are running totals, and this sink has a window" + cure)
	case s.window == 0:
		return fmt.Errorf("its rows are of windows of %s, and this sink has no window"+cure, window)
	default:
		return fmt.Errorf("its rows are of windows of %s, and this sink's window is %s"+cure, window, s.window)
	}
}
