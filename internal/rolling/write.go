package rolling

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"
	"syscall"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/template"
)

const (
	// overflow stands for every field once max_path_values is reached.
	overflow = "too-many-values"
	// File systems and HDFS allow 255 bytes in a name; a file's own adds to its prefix.
	maxFolderName = 255
	maxPrefix     = 180
	maxSuffix     = 32
	// diskMargin keeps room for the checkpoint that lets spools leave.
	diskMargin = 1 << 20
	// Fewer events gain nothing from being a piece.
	leastInPiece = 32
)

// Names of a sink's counts.
const (
	TallyUntimed  = "without a time of their own, filed by arrival"
	TallyLate     = "late, in a further file of their period"
	TallyEscaped  = "with a path value that was escaped"
	TallyOverflow = "filed under " + overflow
)

// group is the events of a batch that share a bucket.
type group struct {
	bucket   string
	values   string
	overflow string // the bucket to use in its place
	end      event.Value
	refusal  string
	schema   string

	events      []int32 // rows of the batch
	first, last int     // indexes into writer.ends
	plainSize   int     // of the events, if they are encoded as one piece
}

type groupKey struct{ bucket, schema string }

// writer sorts a batch by bucket and encodes it into one buffer.
type writer struct {
	sink     *Sink
	expander *template.Expander
	encoder  format.Encoder

	groups []group
	index  map[groupKey]int
	path   []byte
	rows   []byte
	ends   []int // ends[i] is where row i of rows starts, and the one before it ends
}

// NewWriter implements component.Sink.
func (s *Sink) NewWriter() component.Writer {
	return &writer{
		sink: s, index: map[groupKey]int{},
		expander: s.template.NewExpander(s.cfg.Timezone.Location, s.cfg.Round.Duration),
		encoder:  s.format.NewEncoder(s.cfg.Timezone.Location),
	}
}

func (w *writer) Encode(b *event.Batch) {
	w.encoder.Bind(b)
	w.sort(b)
	w.rows, w.ends = slices.Grow(w.rows[:0], b.Size()), append(w.ends[:0], 0)
	piecer, _ := w.encoder.(format.Piecer)
	for i := range w.groups {
		if g := &w.groups[i]; piecer != nil && len(g.events) >= leastInPiece && len(g.events) <= event.MaxEvents {
			g.first, g.last = len(w.ends)-1, len(w.ends)
			w.rows, g.plainSize = piecer.AppendPiece(w.rows, g.events)
			w.ends = append(w.ends, len(w.rows))
		} else {
			w.encodeRows(g)
		}
	}
}

func (w *writer) encodeRows(g *group) {
	rows, ends := w.rows, w.ends
	for _, row := range g.events {
		had := len(rows)
		if rows = w.encoder.AppendRow(rows, int(row)); len(rows) > had { // an empty event in the format raw must not begin a file
			ends = append(ends, len(rows))
		}
	}
	g.first, g.last, g.plainSize = len(w.ends)-1, len(ends)-1, 0
	w.rows, w.ends = rows, ends
}

func (w *writer) sort(b *event.Batch) {
	clear(w.index)
	w.groups = w.groups[:0]
	w.expander.Bind(b)
	times, perEvent := b.Column(event.TimeField), w.expander.HasFields()
	varied, _ := w.encoder.(format.Varied)
	var g *group
	untimed, byArrival := 0, w.sink.cfg.PathTime == "arrival"
	for row := range b.Len() {
		at := times.At(row)
		if byArrival {
			at = b.Arrival
		} else if at == event.Null {
			at = b.Arrival
			untimed++
		}
		var schema string
		if varied != nil {
			schema = varied.SchemaOf(row)
		}
		if moved := w.expander.Seek(at); moved || perEvent || g == nil || g.schema != schema {
			g = w.groupOf(row, schema)
		}
		g.events = append(g.events, int32(row))
	}
	if w.sink.template.Timed() {
		b.Tally(TallyUntimed, untimed)
	}
	b.Tally(TallyEscaped, w.expander.Escaped)
}

func (w *writer) groupOf(row int, schema string) *group {
	w.path = w.expander.Path(w.path, row)
	i, ok := w.index[groupKey{string(w.path), schema}]
	if !ok {
		i = len(w.groups)
		w.groups = slices.Grow(w.groups, 1)[:i+1]
		g := group{bucket: string(w.path), schema: schema, end: w.expander.End, events: w.groups[i].events[:0]}
		if w.expander.HasFields() {
			g.values, g.overflow, g.refusal = w.expander.Values(row), w.expander.PathWith(overflow), tooLong(g.bucket, w.sink.dest.MaxPath)
		}
		w.groups[i], w.index[groupKey{g.bucket, schema}] = g, i
	}
	return &w.groups[i]
}

// tooLong says why the store would not take a bucket's name, or nothing.
func tooLong(bucket string, maxPath int) string {
	if maxPath > 0 && len(bucket)+maxFolderName-maxPrefix > maxPath {
		return fmt.Sprintf("fields make the path %.40s... %d bytes long, more than the store allows", bucket, len(bucket))
	}
	names := strings.Split(bucket, "/")
	for i, name := range names {
		if len(name) > maxFolderName || i == len(names)-1 && len(name) > maxPrefix {
			return fmt.Sprintf("a field makes the name %.40s... %d bytes long, more than a file system allows", name, len(name))
		}
	}
	return ""
}

func (w *writer) Write(_ context.Context, b *event.Batch) error {
	s := w.sink
	if err := s.misfit(); err != nil {
		return err
	}
	if err := s.admit(int64(len(w.rows) + 4096*len(w.groups))); err != nil {
		return err
	}
	if w.expander.Escaped > 0 {
		s.status.Warnf("escaped", "a field in the path has values with / or a leading . or _; they are written as %%2F, %%2E and %%5F, and stay inside %s", s.dest.Root)
	}
	for i := range w.groups {
		g := &w.groups[i]
		if g.refusal != "" {
			for _, row := range g.events {
				b.Reject(int(row), g.refusal)
			}
			continue
		}
		if g.values != "" && s.values[g.values] == 0 && len(s.values) >= s.cfg.MaxValues {
			s.status.Warnf("overflow", "the fields in the path have over %d distinct values; events with further ones go to %s/%s. "+
				"Choose a field with fewer values, or raise max_path_values", s.cfg.MaxValues, s.dest.Root, g.overflow)
			b.Tally(TallyOverflow, len(g.events))
			g.bucket, g.values = g.overflow, ""
		}
		if err := w.writeGroup(b, g); err != nil {
			return err
		}
	}
	if s.buffered > maxBuffered {
		return s.flushBuffers()
	}
	return nil
}

// admit keeps spools bounded, so that the channel takes the backlog.
func (s *Sink) admit(size int64) error {
	files, bytes := s.outbox.load()
	if files >= maxOutboxFiles || bytes >= maxOutboxBytes {
		return component.ErrBusy
	}
	free, err := s.fs.Free(s.dir)
	if err != nil || free-int64(s.buffered)-size >= diskMargin {
		return err
	}
	if files > 0 {
		return component.ErrBusy
	}
	if len(s.open)+len(s.closed) > 0 {
		s.squeezed = true
		return component.ErrBusy
	}
	return fmt.Errorf("only %s is free for %s: %w", setting.Size(free), s.dir, syscall.ENOSPC)
}

// writeGroup appends a group's rows, across as many files as the roll limits ask for.
func (w *writer) writeGroup(b *event.Batch, g *group) error {
	s := w.sink
	maxSize, maxEvents := cmp.Or(int64(s.cfg.RollSize), math.MaxInt64), cmp.Or(int64(s.cfg.RollCount), math.MaxInt64)
	if g.plainSize > 0 {
		f, piece := s.spoolFor(g, b.Arrival), w.rows[w.ends[g.first]:w.ends[g.last]]
		saved := int64(max(g.plainSize-len(piece), 0))
		if f.Events+int64(len(g.events)) < maxEvents && f.plainSize()+int64(len(piece))+saved < maxSize {
			f.Saved += saved
			return s.addEvents(f, b, g, len(g.events), piece)
		}
		w.encodeRows(g) // the file ends among them
	}
	for ends := w.ends[g.first : g.last+1]; len(ends) > 1; {
		f := s.spoolFor(g, b.Arrival)
		n := int(min(int64(len(ends)-1), max(maxEvents-f.Events, 0)))
		n = sort.Search(n, func(i int) bool { return f.plainSize()+int64(ends[i+1]-ends[0]) > maxSize })
		if f.Events == 0 {
			n = max(n, 1) // an event above roll_size gets a file to itself
		}
		if err := s.addEvents(f, b, g, n, w.rows[ends[0]:ends[n]]); err != nil {
			return err
		}
		if ends = ends[n:]; len(ends) > 1 || f.Events == maxEvents || f.plainSize() >= maxSize {
			s.close(f)
		}
	}
	return nil
}

func (s *Sink) addEvents(f *spool, b *event.Batch, g *group, events int, encoded []byte) error {
	f.Events, f.End, f.written = f.Events+int64(events), max(f.End, g.end), time.Now()
	if f.Late {
		b.Tally(TallyLate, events)
	}
	return s.append(f, encoded)
}

func (s *Sink) spoolFor(g *group, arrived event.Value) *spool {
	if f := s.open[g.bucket]; f != nil && f.Schema == g.schema {
		return f
	} else if f != nil {
		s.close(f)
	}
	if len(s.open) >= maxOpenFiles || s.openBytes >= maxOpenBytes {
		s.closeIdlest()
	}
	f := &spool{
		ID: s.nextID, Bucket: g.bucket, Values: g.values, End: g.end, Late: g.end != event.Null && g.end <= s.ended,
		Opened: time.Now(), Arrived: arrived, Suffix: s.suffix, Schema: g.schema, Shape: s.format.Shape,
	}
	s.nextID++
	s.add(f)
	return f
}

var ownName = regexp.MustCompile(`[./]\d{8}T\d{6}Z-[a-z2-7]{10}-\d{6}[^/]*$`)

// Owns implements component.Spooler.
func (s *Sink) Owns(path string) bool {
	return strings.HasPrefix(path, s.dest.Root+"/") && ownName.MatchString(path)
}
