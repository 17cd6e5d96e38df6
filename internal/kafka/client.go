package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client is a connection to a cluster.
type Client struct {
	*kgo.Client
	Admin *kadm.Client
	Seed  string // a broker's address, for a command to suggest

	cluster *Cluster
	cancel  context.CancelFunc
	dials   dials
}

func (c *Client) start(options []kgo.Opt) (err error) {
	if c.Client, err = kgo.NewClient(options...); err != nil {
		c.cancel()
		return err
	}
	c.Admin = kadm.NewClient(c.Client)
	return nil
}

// Close gives up whatever is in flight.
func (c *Client) Close() {
	c.cancel()
	c.Client.Close()
}

// dials remembers the last failure to connect, which the library retries in silence.
type dials struct{ failed atomic.Pointer[failedDial] }

type failedDial struct {
	kgo.BrokerMetadata
	err error
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (d *dials) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if last := d.failed.Load(); err == nil && last != nil && last.Host == broker.Host && last.Port == broker.Port {
		d.failed.Store(nil)
	} else if err != nil && !errors.Is(err, context.Canceled) {
		d.failed.Store(&failedDial{broker, err})
	}
}

// Explain words an error for an operator, with the cluster's address and the likely cure.
func (c *Client) Explain(err error) error {
	hint := ""
	switch failed := c.dials.failed.Load(); {
	case err == nil:
		return nil
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("%s refuses the login of %q; check the username and password, or the principal: %w", c.cluster, c.cluster.user, err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		hint = "; this port does not take the kind of login that sasl names"
	case failed != nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, failed.err) || errors.As(err, new(*net.OpError))):
		err = fmt.Errorf("cannot reach the broker %s: %w", net.JoinHostPort(failed.Host, fmt.Sprint(failed.Port)), c.rewordHangUp(failed.err))
		if failed.NodeID >= 0 {
			hint = "; the cluster gives that address, from its advertised.listeners"
		}
	case errors.Is(err, context.DeadlineExceeded):
		hint = "; the brokers do not answer in time"
	}
	return fmt.Errorf("%s: %w%s", c.cluster, c.rewordHangUp(err), hint)
}

// rewordHangUp replaces the library's guess at why a new connection was closed. The causes look alike from here.
func (c *Client) rewordHangUp(err error) error {
	hangUp, ok := errors.AsType[*kgo.ErrFirstReadEOF](err)
	if !ok {
		return err
	}
	mismatch := "needs a tls block"
	if c.cluster.tls != nil {
		mismatch = "takes no tls block"
	}
	if c.cluster.sasl == nil {
		mismatch += ", or needs sasl"
	}
	return fmt.Errorf("a new connection was closed without an answer (%w): the broker is restarting, or is down behind a proxy, or else this port %s", hangUp.Unwrap(), mismatch)
}
