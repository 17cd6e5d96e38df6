package files

import (
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"

	"weblog-agent/internal/event"
	"weblog-agent/internal/store"
	"weblog-agent/internal/wire"
)

const stateVersion = 1

// identity knows a file without opening it. It holds hashes, as every checkpoint has one for each file.
type identity struct {
	name    uint64
	stamp   uint64 // changes whenever the content may have, but not with a rename
	version uint32 // stays when the file grows or is renamed
	size    int64
}

// file is one that a listing has found.
type file struct {
	store.Entry
	identity
	place  *place
	url    string
	links  []*file // its other names
	stream *stream
}

func newFile(p *place, e store.Entry) file {
	f := file{Entry: e, place: p, url: p.tree.URL(e.Name)}
	version, modified := e.Version, e.Modified.UnixNano()
	if p.isBucket() { // two objects can have one ETag, and a listing's time is finer than that of a look at one
		version, modified = f.url+version, 0
	}
	stamp := wire.AppendInt(wire.AppendInt([]byte(version), e.Size), modified)
	f.identity = identity{xxhash.Sum64String(f.url), xxhash.Sum64(stamp), uint32(xxhash.Sum64String(version)), e.Size}
	return f
}

func (f *file) done() bool { return f.stream != nil && f.stream.done() }

// markedInPlace reports that the mark of a file's stream has it where it is.
func (f *file) markedInPlace() bool { return f.stream.name == f.name && f.stream.goneAt == 0 }

// stream is a position in a text, and what is needed to know that text in any file.
type stream struct {
	id     uint64
	origin int64 // above 0 where Flume had begun the file
	offset int64 // below end if it was wound back for a sink that never saw it

	identity        // of the file that last held it
	end      int64  // how much of the text has been emitted
	hash     uint64 // of that much
	head     uint32 // hash of the text's start
	ended    bool   // the text is no longer than that
	damaged  bool   // the rest cannot be read, which has been said
	disposed bool   // the source itself took its file away
	goneAt   int64  // in seconds; 0 while its file is there

	seenIn int // the last round that found its file, or what may be
}

func (s *stream) done() bool { return s.ended && s.offset == s.end }

func (s *stream) goneFor(d time.Duration) bool {
	return s.goneAt != 0 && time.Since(time.Unix(s.goneAt, 0)) >= d
}

func (s *stream) mark(m *event.Mark) {
	b := append(m.State[:0], stateVersion)
	for _, n := range []uint64{s.name, s.stamp, uint64(s.version)<<32 | uint64(s.head), s.hash} {
		b = wire.AppendUint64(b, n)
	}
	for _, n := range []int64{s.size, s.end, s.goneAt} {
		b = wire.AppendInt(b, n)
	}
	b = wire.AppendBool(wire.AppendBool(wire.AppendBool(b, s.ended), s.damaged), s.disposed)
	*m = event.Mark{Stream: s.id, Origin: s.origin, Offset: s.offset, State: b}
}

func decodeStream(m event.Mark) (*stream, error) {
	if len(m.State) == 0 || m.State[0] != stateVersion {
		return nil, errors.New("it is from a newer weblog-agent")
	}
	r, s := wire.NewReader(m.State[1:]), &stream{id: m.Stream, origin: m.Origin, offset: m.Offset}
	s.name, s.stamp = r.Uint64(), r.Uint64()
	both := r.Uint64()
	s.version, s.head, s.hash = uint32(both>>32), uint32(both), r.Uint64()
	s.size, s.end, s.goneAt, s.ended, s.damaged, s.disposed = r.Int(), r.Int(), r.Int(), r.Bool(), r.Bool(), r.Bool()
	return s, r.Err()
}

// orphans finds, among the streams whose file is not there as it was, those that a file may hold.
type orphans map[clue]*stream

type clue struct {
	kind  byte
	value uint64
}

func byVersion(version uint32) clue { return clue{'v', uint64(version)} }
func byName(name uint64) clue       { return clue{'n', name} }
func byHead(head uint32) clue       { return clue{'h', uint64(head)} }

// movedWithin is how soon after a file has gone the same text under another name is taken for it.
const movedWithin = time.Hour

// add keeps for each clue the stream that had a file last.
func (o orphans) add(s *stream) {
	clues := []clue{byVersion(s.version), byName(s.name)}
	if !s.goneFor(movedWithin) {
		clues = append(clues, byHead(s.head))
	}
	for _, c := range clues {
		if other := o[c]; other == nil || other.goneAt != 0 && (s.goneAt == 0 || s.goneAt > other.goneAt) {
			o[c] = s
		}
	}
}
