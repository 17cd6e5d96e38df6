package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"weblog-agent/agent"
	"weblog-agent/internal/event"
)

type tapCommand struct {
	Component string `arg:"" help:"A source or a sink. Where both have the name, write source/NAME or sink/NAME."`
	Format    string `enum:"text,json" default:"text" help:"text prints each body, or a sink's chosen columns; json prints the fields."`
	Events    uint   `short:"n" placeholder:"N" help:"End after so many events."`
}

var errEnough = errors.New("enough")

func (c tapCommand) Run(inv invocation) error {
	dir, err := inv.dataDir()
	if err != nil {
		return err
	}
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, release) // a second signal ends a write that waits for its reader
	out, shown, dropped := newEventPrinter(inv.stdout), 0, int64(0)
	err = agent.TapRoute.Stream(ctx, dir, c.Component, func(t agent.Tapped) error {
		if t.Stored == nil && t.Dropped == 0 {
			inv.screen.print("Waiting for events at " + c.Component + "; Ctrl-C ends.")
		} else if dropped == 0 && t.Dropped > 0 {
			inv.screen.print("Events come faster than they can be shown, so some are left out here. All are delivered.")
		}
		dropped += t.Dropped
		if t.Stored == nil {
			return nil
		}
		b := &event.Batch{Data: t.Stored}
		if err := b.Decode(); err != nil {
			return err
		}
		b.Keep(func(row int) bool { return c.Events == 0 || shown+row < int(c.Events) })
		b.Choose(t.Columns)
		if err := out.print(b, c.Format == "json"); err != nil {
			return err
		}
		if shown += b.Len(); shown == int(c.Events) {
			return errEnough
		}
		return nil
	})
	if dropped > 0 {
		inv.screen.print("Showed " + count(int64(shown), "event") + ", and left out " + number(dropped) + ".")
	}
	if errors.Is(err, errEnough) || ctx.Err() != nil {
		return nil
	}
	return err
}
