package orc

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"weblog-agent/internal/event"
	"weblog-agent/internal/table"
)

// After trialValues strings, or trialSize bytes of new ones, a dictionary is given up if over four in five were new.
const trialValues, trialSize = 10_000, 2 << 20

// column is one column of the stripe that is being written.
type column struct {
	kind    event.Type
	stats   statistics
	present flags
	truths  flags
	streams [nanosStream + 1]stream

	dictionary *table.Dictionary // nil once it is given up
	trial      []uint64          // entries, until it is sure to stay
	onTrial    bool

	// Of one chunk.
	numbers, seconds []uint64
	strings          []event.Value
	entries          []int32
}

func newColumn(kind event.Type, pack table.Pack) *column {
	c := &column{kind: kind}
	for i := range c.streams {
		c.streams[i].pack = pack
	}
	if kind == event.String {
		c.dictionary, c.onTrial = table.NewDictionary(kind), true
	}
	return c
}

func (c *column) add(chunk *table.Chunk, values []event.Value) {
	c.numbers, c.seconds, c.strings = c.numbers[:0], c.seconds[:0], c.strings[:0]
	data := &c.streams[dataStream].plain
	for _, v := range values {
		if c.present.add(v != event.Null); v == event.Null {
			c.stats.nulls++
			continue
		}
		if c.kind != event.String {
			c.stats.AddNumber(c.kind, v)
		}
		c.stats.values++
		switch c.kind {
		case event.String:
			c.strings, c.stats.sum = append(c.strings, v), c.stats.sum+int64(len(chunk.Text(v)))
		case event.Int:
			c.numbers = append(c.numbers, protowire.EncodeZigZag(int64(v)))
		case event.Float:
			*data = binary.LittleEndian.AppendUint64(*data, uint64(v))
		case event.Bool:
			c.truths.add(v != 0)
			c.stats.sum += int64(v)
		case event.Time:
			seconds, nanos := encodeTime(v)
			c.seconds, c.numbers = append(c.seconds, protowire.EncodeZigZag(seconds)), append(c.numbers, nanos)
		}
	}
	c.addStrings(chunk)
	switch {
	case c.kind == event.Time:
		c.put(dataStream, c.seconds)
		c.put(nanosStream, c.numbers)
	case c.kind == event.String && c.dictionary == nil:
		c.put(lengthStream, c.numbers)
	case c.onTrial:
		if c.trial = append(c.trial, c.numbers...); len(c.trial) >= trialValues || c.dictionary.Size() >= trialSize {
			c.endTrial()
		}
	default:
		c.put(dataStream, c.numbers)
	}
	c.streams[dataStream].drain(false)
}

func (c *column) put(kind int, values []uint64) {
	s := &c.streams[kind]
	s.plain = appendIntegers(s.plain, values)
	s.drain(false)
}

// addStrings puts in numbers the entries of a chunk's strings, or without a dictionary their lengths.
func (c *column) addStrings(chunk *table.Chunk) {
	if c.dictionary != nil {
		c.entries = c.dictionary.Add(c.entries[:0], chunk, c.strings, &c.stats.Bounds)
		for _, entry := range c.entries {
			c.numbers = append(c.numbers, uint64(entry))
		}
		return
	}
	for _, v := range c.strings {
		text := chunk.Text(v)
		c.stats.AddString(text)
		c.numbers, c.streams[dataStream].plain = append(c.numbers, uint64(len(text))), append(c.streams[dataStream].plain, text...)
	}
}

// putEntries writes out entries of the dictionary, in place of their numbers.
func (c *column) putEntries(kind int, entries []uint64) {
	s := &c.streams[kind]
	for i, entry := range entries {
		text := c.dictionary.Entry(int32(entry))
		entries[i], s.plain = uint64(len(text)), append(s.plain, text...)
		s.drain(false)
	}
	c.put(lengthStream, entries)
}

func (c *column) endTrial() {
	if len(c.trial) > 0 && 5*c.dictionary.Len() <= 4*len(c.trial) {
		c.put(dataStream, c.trial)
	} else {
		c.putEntries(dataStream, c.trial)
		c.dictionary = nil
	}
	c.trial, c.onTrial = nil, false
}

// memory is roughly what the column holds.
func (c *column) memory() int {
	size := len(c.present.bytes)
	if c.dictionary != nil {
		size += c.dictionary.Memory()
	}
	for i := range c.streams {
		size += c.streams[i].size
	}
	return size
}

// finish ends the streams, and gives the column's encoding and the streams that it needs.
func (c *column) finish() (encoding message, streams []int) {
	if c.onTrial {
		c.endTrial()
	}
	if c.stats.nulls > 0 {
		c.streams[presentStream].plain, streams = c.present.appendTo(nil), []int{presentStream}
	}
	encoding, streams = message{}.uint(encodingKind, directV2), append(streams, dataStream)
	switch {
	case c.dictionary != nil:
		all := make([]uint64, c.dictionary.Len())
		for i := range all {
			all[i] = uint64(i)
		}
		c.putEntries(dictionaryStream, all)
		encoding = message{}.uint(encodingKind, dictionaryV2).uint(encodingDictionaryLength, uint64(len(all)))
		streams = append(streams, lengthStream, dictionaryStream)
	case c.kind == event.String:
		streams = append(streams, lengthStream)
	case c.kind == event.Time:
		streams = append(streams, nanosStream)
	case c.kind == event.Bool:
		c.streams[dataStream].plain = c.truths.appendTo(nil)
		fallthrough
	case c.kind == event.Float:
		encoding = message{}.uint(encodingKind, direct)
	}
	for i := range c.streams {
		c.streams[i].drain(true)
	}
	return encoding, streams
}

// encodeTime gives seconds from the epoch, and nanoseconds whose last three bits count the zeros left off, less one.
func encodeTime(v event.Value) (seconds int64, nanos uint64) {
	at := v.Time()
	seconds, nanos = at.Unix(), uint64(at.Nanosecond())
	if seconds < 0 && nanos >= 1e6 { // readers take a second off these, as the first writer rounded them up
		seconds++
	}
	zeros := uint64(0)
	for ; nanos > 0 && nanos%10 == 0; zeros++ {
		nanos /= 10
	}
	return seconds - epoch, nanos<<3 | (max(zeros, 1) - 1)
}
