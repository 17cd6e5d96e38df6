package avro

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/klauspost/compress/zlib"

	"weblog-agent/internal/avroipc"
)

const (
	connectTimeout = 5 * time.Second
	maxReply       = 1 << 20
)

var errNoAnswer = errors.New("no answer")

// collector is one address, and the connection to it.
type collector struct {
	Config
	address  string
	secure   *tls.Config
	failedAt time.Time
	// Flume 1.11 wants TLS inside deflate, and 1.9 the other way round. A failed handshake tries the other next.
	deflateOutside bool

	raw, conn net.Conn
	isAgent   bool
	serial    uint32
	frame     []byte
	replies   []byte
}

// send gives the number of events that were acknowledged.
func (c *collector) send(ctx context.Context, whole call) (int64, error) {
	reused := c.conn != nil
	sent, err := c.trySend(ctx, whole)
	if reused && sent == 0 && errors.Is(err, errNoAnswer) && !errors.Is(err, os.ErrDeadlineExceeded) {
		// It has been restarted since the last call, most likely.
		if sent, again := c.trySend(ctx, whole); again == nil || sent > 0 {
			return sent, again
		}
	}
	return sent, err
}

func (c *collector) trySend(ctx context.Context, rest call) (sent int64, err error) {
	if c.conn == nil {
		outside := c.deflateOutside
		err := c.connect(ctx)
		if c.deflateOutside != outside && c.connect(ctx) == nil {
			err = nil
		}
		if err != nil {
			c.disconnect()
			return 0, err
		}
	}
	for rest.count > 0 {
		head, most := avroipc.Call{Name: avroipc.AppendBatch}, int64(c.BatchSize)
		if c.isAgent {
			head.Hop, most = rest.hop.Append(nil), rest.count
		}
		var part call
		part, rest = rest.cut(most)
		reply, err := c.exchange(ctx, head, false, part, c.Timeout.Duration)
		if err != nil {
			c.disconnect()
			return sent, fmt.Errorf("%w to a call: %w", errNoAnswer, err)
		}
		if status, err := avroipc.ReadReply(reply); err != nil || status != avroipc.OK {
			return sent, cmp.Or(err, c.explainRefusal())
		}
		sent += part.count
	}
	return sent, nil
}

func (c *collector) explainRefusal() error {
	if c.isAgent {
		return errors.New("it answered FAILED, as it does when its channel is full; its own log has the reason")
	}
	return fmt.Errorf("it answered FAILED: Flume's channel is full, or its transactionCapacity is below this sink's batch_size of %d", c.BatchSize)
}

func (c *collector) connect(ctx context.Context) (err error) {
	c.disconnect()
	if c.raw, err = (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", c.address); err != nil {
		return err
	}
	c.conn, c.replies = c.raw, nil
	deflate := c.Compression == "deflate"
	if deflate && c.deflateOutside {
		c.conn = avroipc.Deflate(c.conn, zlib.NoCompression) // ciphertext does not shrink
	}
	if c.secure != nil {
		config := c.secure.Clone()
		host, _, _ := net.SplitHostPort(c.address)
		config.ServerName = cmp.Or(config.ServerName, host)
		c.conn = tls.Client(c.conn, config)
	}
	if deflate && !c.deflateOutside {
		c.conn = avroipc.Deflate(c.conn, zlib.BestSpeed)
	}
	// An empty batch shakes hands, and shows what the collector is before any event is at stake.
	reply, err := c.exchange(ctx, avroipc.Call{Name: avroipc.AppendBatch}, true, call{}, connectTimeout)
	if err != nil {
		c.deflateOutside = !c.deflateOutside && deflate && c.secure != nil
		return fmt.Errorf("no Avro handshake (do tls and compression match its settings?): %w", err)
	}
	c.isAgent, err = avroipc.ReadHandshakeReply(reply)
	return err
}

func (c *collector) exchange(ctx context.Context, head avroipc.Call, handshake bool, events call, timeout time.Duration) (*avroipc.Decoder, error) {
	raw := c.raw
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if err := raw.SetDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	w := avro.NewWriter(nil, 256)
	head.Write(w, handshake)
	if events.count > 0 {
		w.WriteLong(events.count)
	}
	c.serial++
	c.frame = avroipc.AppendFrame(c.frame[:0], c.serial, w.Buffer(), events.encoded, []byte{0})
	if _, err := c.conn.Write(c.frame); err != nil {
		return nil, err
	}
	for {
		serial, message, used, err := avroipc.CutFrame(c.replies, maxReply)
		if used > 0 && serial != c.serial {
			err = errors.New("it answered another call")
		}
		if c.replies = c.replies[used:]; used > 0 || err != nil {
			return &avroipc.Decoder{Rest: message}, err
		}
		c.replies = slices.Grow(c.replies, 512)
		n, err := io.ReadAtLeast(c.conn, c.replies[len(c.replies):cap(c.replies)], 1)
		if c.replies = c.replies[:len(c.replies)+n]; err != nil {
			return nil, err
		}
	}
}

func (c *collector) disconnect() {
	if c.raw != nil {
		_ = c.raw.Close() // nothing is waiting for an answer
	}
	c.raw, c.conn, c.serial, c.frame = nil, nil, 0, nil
}
