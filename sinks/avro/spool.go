package avro

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"weblog-agent/internal/avroipc"
	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/push"
	"weblog-agent/internal/wire"
)

const (
	spoolSize = 4 << 20
	maxSpools = 3
	// A trickle of events is checkpointed no more often than this.
	minInterval = 50 * time.Millisecond
)

// spool is a file of calls: | size u32 | CRC-32 u32 | call |. It is deleted when the last has been answered.
type spool struct {
	ID      int64       `json:"id"`
	Size    int64       `json:"size"`
	Events  int64       `json:"events"`
	Arrived event.Value `json:"arrived,omitempty"` // its first event, in the channel

	sent int64 // bytes; a restart sends all again
}

const callHead = 8

// call is what one appendBatch to one of our agents holds.
type call struct {
	number  int64 // picks the collector when balancing, so that a resend goes to the same one
	hop     avroipc.Hop
	count   int64
	encoded []byte
}

// cut parts a call after its first n events.
func (c call) cut(n int64) (first, rest call) {
	if n >= c.count {
		return c, call{}
	}
	d := avroipc.Decoder{Rest: c.encoded}
	for range n {
		d.Event()
	}
	first, rest = c, c
	first.encoded, first.count = c.encoded[:len(c.encoded)-len(d.Rest)], n
	rest.encoded, rest.count, rest.hop.First = d.Rest, c.count-n, c.hop.First+n
	return first, rest
}

type state struct {
	NextID int64    `json:"next_id"`
	Spools []*spool `json:"spools"`
}

// sink implements component.Spooler.
type sink struct {
	fs          disk.FS
	dir         string
	destination string

	// A stream for each run: a copied data_dir must not make its new events look resent.
	stream        uint64
	events, calls int64 // so far in this run

	call     call     // being filled
	open     spool    // being filled
	closed   []*spool // since the last Publish
	closedAt time.Time

	mu     sync.Mutex
	outbox []*spool

	group  group
	buffer []byte // Ship's
}

func (s *sink) path(id int64) string { return filepath.Join(s.dir, strconv.FormatInt(id, 10)) }

func (s *sink) queued() []*spool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.outbox)
}

// Open implements component.Sink.
func (s *sink) Open(_ context.Context, dir string, saved []byte) error {
	var st state
	if saved != nil {
		if err := json.Unmarshal(saved, &st); err != nil {
			return err
		}
	}
	if s.dir == "" { // set once, as Ship reads it
		s.dir = filepath.Join(dir, "spool")
	}
	s.call, s.open, s.closed = call{}, spool{ID: st.NextID}, nil
	if err := disk.MkdirAll(s.fs, s.dir, disk.PrivateDir); err != nil {
		return err
	}
	queued := s.queued()
	names, err := s.fs.List(s.dir)
	for _, f := range st.Spools {
		i := slices.Index(names, filepath.Base(s.path(f.ID)))
		if i < 0 {
			continue
		}
		if names = slices.Delete(names, i, i+1); !slices.ContainsFunc(queued, func(q *spool) bool { return q.ID == f.ID }) {
			s.closed = append(s.closed, f)
		}
	}
	for _, stray := range names {
		err = errors.Join(err, disk.Discard(s.fs, filepath.Join(s.dir, stray)))
	}
	return err
}

// add puts an event in the current call, or in the next if it does not belong there.
func (s *sink) add(shape, encoded []byte) error {
	c := &s.call
	if c.count > 0 && (len(c.encoded)+len(encoded) > event.Usual || c.count == event.MaxEvents || !bytes.Equal(shape, c.hop.Shape)) {
		if err := s.spoolCall(false); err != nil {
			return err
		}
	}
	if c.count == 0 {
		*c = call{s.calls, avroipc.Hop{Stream: s.stream, First: s.events, Shape: bytes.Clone(shape)}, 0, c.encoded[:0]}
		s.calls++
	}
	c.encoded = append(c.encoded, encoded...)
	c.count++
	s.events++
	s.open.Events++
	return nil
}

func (s *sink) spoolCall(sync bool) error {
	c := &s.call
	head := wire.AppendBytes(wire.AppendInt(wire.AppendInt(make([]byte, callHead), c.number), c.count), c.hop.Append(nil))
	head = wire.AppendInt(head, len(c.encoded))
	binary.LittleEndian.PutUint32(head, uint32(len(head)-callHead+len(c.encoded)))
	binary.LittleEndian.PutUint32(head[4:], crc32.Update(crc32.ChecksumIEEE(head[callHead:]), crc32.IEEETable, c.encoded))
	at, encoded := s.open.Size, c.encoded
	if s.open.Size, c.count = at+int64(len(head)+len(encoded)), 0; cap(encoded) > 4*event.Usual {
		c.encoded = nil
	}
	return disk.Use(s.fs, s.path(s.open.ID), os.O_WRONLY|os.O_CREATE, func(f disk.File) error {
		_, headErr := f.WriteAt(head, at)
		if _, err := f.WriteAt(encoded, at+int64(len(head))); err != nil || headErr != nil || !sync {
			return errors.Join(headErr, err)
		}
		return f.Sync()
	})
}

// Due implements component.Spooler. While one spool is sent the next one fills, so calls grow with the load.
func (s *sink) Due() bool {
	return s.open.Size >= spoolSize || s.open.Events > 0 && !s.Shipping() && time.Since(s.closedAt) >= minInterval
}

// Prepare implements component.Sink.
func (s *sink) Prepare(context.Context, bool) ([]byte, error) {
	if s.open.Events > 0 {
		if err := s.spoolCall(true); err != nil {
			return nil, err
		}
		if err := s.fs.SyncDir(s.dir); err != nil {
			return nil, err
		}
		s.closed, s.closedAt = append(s.closed, new(s.open)), time.Now()
		s.open = spool{ID: s.open.ID + 1}
	}
	return json.Marshal(state{s.open.ID, append(s.queued(), s.closed...)})
}

// Publish implements component.Sink.
func (s *sink) Publish(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox, s.closed = append(s.outbox, s.closed...), nil
	return nil
}

// Ship implements component.Spooler. Calls go one at a time and in order, which is what lets a collector keep one number.
func (s *sink) Ship(ctx context.Context) error {
	for _, f := range s.queued() {
		for f.sent < f.Size {
			c, size, err := s.readCall(f)
			if err != nil {
				return fmt.Errorf("cannot read %s; restore it, or delete it and restart to give up its %d events: %w", s.path(f.ID), f.Events, err)
			}
			if err := s.group.send(ctx, c); err != nil {
				return err
			}
			f.sent += size
		}
		if err := disk.Discard(s.fs, s.path(f.ID)); err != nil {
			return err
		}
		s.mu.Lock()
		s.outbox = s.outbox[1:]
		s.mu.Unlock()
	}
	return nil
}

func (s *sink) readCall(from *spool) (c call, size int64, err error) {
	if cap(s.buffer) > 4*event.Usual {
		s.buffer = nil
	}
	var head [callHead]byte
	err = disk.Use(s.fs, s.path(from.ID), os.O_RDONLY, func(f disk.File) error {
		r := io.NewSectionReader(f, from.sent, from.Size-from.sent)
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return err
		}
		n := int(min(binary.LittleEndian.Uint32(head[:]), push.MaxMessage))
		s.buffer = slices.Grow(s.buffer[:0], n)[:n]
		_, err := io.ReadFull(r, s.buffer)
		return err
	})
	if err == nil && crc32.ChecksumIEEE(s.buffer) != binary.LittleEndian.Uint32(head[4:]) {
		err = errors.New("its checksum does not match")
	}
	if err != nil {
		return c, 0, err
	}
	r := wire.NewReader(s.buffer)
	c.number, c.count = r.Int(), r.Int()
	c.hop, err = avroipc.DecodeHop(r.Bytes())
	c.encoded = r.Bytes()
	return c, int64(callHead + len(s.buffer)), errors.Join(err, r.Err())
}

// Held implements component.Spooler.
func (s *sink) Held() int64 {
	events := s.open.Events
	for _, f := range append(s.queued(), s.closed...) {
		events += f.Events
	}
	return events
}

// Spools implements component.Keeper.
func (s *sink) Spools() (all component.Spools) {
	for _, f := range s.queued() {
		if all.Waiting, all.Bytes = all.Waiting+1, all.Bytes+f.Size; all.Oldest.IsZero() && f.Arrived != 0 {
			all.Oldest = f.Arrived.Time()
		}
	}
	return all
}

func (s *sink) Shipping() bool      { return len(s.queued()) > 0 }
func (s *sink) Destination() string { return s.destination }
func (s *sink) Close() error        { return s.group.close() }
func (*sink) Tick(bool)             {}
func (*sink) Owns(string) bool      { return false }
