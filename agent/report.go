package agent

import (
	"log/slog"
	"slices"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/journal"
	"weblog-agent/internal/status"
)

// Report is what a run has done so far, and how it stands. Rates are a second's share of the last
// few; a condition's Text may quote events, and its Gist does not.
type Report struct {
	Time     time.Time       `json:"time"`
	Running  bool            `json:"running"` // or else this is only what data_dir tells
	Started  time.Time       `json:"started,omitzero"`
	DataDir  string          `json:"data_dir"`
	Config   ConfigReport    `json:"config,omitzero"`
	Disk     DiskReport      `json:"disk"`
	Sources  []SourceReport  `json:"sources"`
	Channels []ChannelReport `json:"channels"`
	Sinks    []SinkReport    `json:"sinks"`
}

// Seconds is a length of time as monitoring wants it.
type Seconds float64

// Duration converts it.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// DiskReport is about the disk that has data_dir.
type DiskReport struct {
	Free   int64    `json:"free_bytes"`
	Fall   float64  `json:"fall_bytes_per_second"`
	FullIn *Seconds `json:"full_in_seconds"` // until sources wait for disk; nil if that is not coming
}

// ComponentReport is the status of one component in this run.
type ComponentReport struct {
	Name       string             `json:"name"`
	Kind       string             `json:"kind"`
	Counts     map[string]int64   `json:"counts,omitempty"`
	Conditions []status.Condition `json:"conditions,omitempty"`
	LastError  *status.Failure    `json:"last_error,omitempty"` // also when it is over
	// Rate is of events: that a source or channel takes, or that a sink gets through.
	Rate float64 `json:"events_per_second"`
}

// SourceReport has its totals in Counts, under CountEvents and CountBytes.
type SourceReport struct {
	ComponentReport
	Channel  string  `json:"channel"`
	ByteRate float64 `json:"bytes_per_second"`
}

// Backlog is what has been taken and not yet delivered.
type Backlog struct {
	Events int64   `json:"events"`
	Bytes  int64   `json:"bytes"`
	Age    Seconds `json:"oldest_seconds"` // since the agent took the oldest event
	// FullIn is the time until it makes sources wait, or with when_full = "skip" loses events. It is nil if that is not coming.
	FullIn *Seconds `json:"full_in_seconds"`
	FullBy string   `json:"full_by,omitempty"` // ByCapacity or ByDisk
}

// What a backlog can run out of.
const (
	ByCapacity = "capacity"
	ByDisk     = "disk"
)

// ChannelReport has as its backlog what the slowest sink has yet to read, and the dead letters.
type ChannelReport struct {
	ComponentReport
	Events   int64   `json:"events"` // over all runs
	ByteRate float64 `json:"bytes_per_second"`
	Capacity int64   `json:"capacity_bytes,omitempty"`
	Backlog  Backlog `json:"backlog"`

	usage    journal.Usage
	volatile bool
	trend    float64 // bytes a second, over minutes
}

// SinkReport adds the account of a sink's events. Its backlog is in the channel and in its files.
type SinkReport struct {
	ComponentReport
	Channel      string   `json:"channel"`
	From         []string `json:"from"`
	Skips        bool     `json:"skips_when_full"`
	Destination  string   `json:"destination,omitempty"`
	Total        Counts   `json:"total"`
	Run          Counts   `json:"run"`
	Backlog      Backlog  `json:"backlog"`
	OpenFiles    int      `json:"open_files"`
	WaitingFiles int      `json:"waiting_files"` // closed, and not yet at the destination
	DeadBytes    int64    `json:"dead_letter_bytes"`
	Stalled      Seconds  `json:"stalled_seconds"` // for so long it has had work and finished none

	read      journal.Position
	cursor    journal.Position // the same, unless what it has read is yet to be checkpointed
	spools    component.Spools
	owedSince time.Time // of the rows that a counter gathers
	trend     float64   // of read, likewise
}

func reportOf(id conf.Identity) ComponentReport {
	return ComponentReport{Name: id.Name, Kind: id.Kind, Counts: id.Status.Counts(), Conditions: id.Status.Conditions(), LastError: id.Status.LastFailure()}
}

// Report may be called at any time after Open.
func (a *Agent) Report() Report {
	r, journals := a.levels()
	a.meter.read(&r)
	r.addBacklogs(journals)
	r.forecast()
	return r
}

// levels is the part of a report that needs no history and reads no event. The journals are by channel.
func (a *Agent) levels() (Report, map[string]*journal.Journal) {
	r, journals := Report{Running: true, DataDir: a.data.path}, map[string]*journal.Journal{}
	r.Disk.Free, _ = a.data.fs.Free(a.data.path) // the channel reports a failure
	p := a.now()
	r.Config = ConfigReport{p.config.Path, p.config.Version, p.since, *a.reloads.Load()}
	for _, s := range p.config.Sources {
		r.Sources = append(r.Sources, SourceReport{ComponentReport: reportOf(s.Identity), Channel: s.Channel})
	}
	for _, d := range p.deliveries {
		s := d.report()
		s.From = named(p.config.Sinks, d.Name).From // a sink outlasts the coming and going of sources
		r.Sinks = append(r.Sinks, s)
	}
	for _, c := range p.channels {
		journals[c.Name] = c.journal
		r.Channels = append(r.Channels, channelReport(reportOf(c.Identity), c.journal))
	}
	r.Time = time.Now() // last, so that nothing in the report is younger
	return r, journals
}

func channelReport(c ComponentReport, j *journal.Journal) ChannelReport {
	usage := j.Usage()
	return ChannelReport{ComponentReport: c, Events: usage.End.Events, Capacity: j.Capacity(), usage: usage, volatile: j.Volatile}
}

func (d *delivery) report() SinkReport {
	s := SinkReport{ComponentReport: reportOf(d.Identity), Channel: d.Channel, Skips: d.WhenFull == "skip"}
	s.Total, s.Run = d.counts()
	s.DeadBytes, _ = d.dead.size() // the delivery reports a failure
	if remote, ok := d.sink.(component.Remote); ok {
		s.Destination = remote.Destination()
	}
	keeper, keeps := d.sink.(component.Keeper)
	if keeps {
		s.spools = keeper.Spools()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.owedSince = d.owedSince
	if s.read, s.cursor = d.shownAt, d.reachedAt; keeps || d.shown.Queued == 0 { // what it has read since is in its spools, or was not for it
		s.cursor = d.shownAt
	}
	return s
}

func (r *Report) channel(name string) *ChannelReport {
	return &r.Channels[slices.IndexFunc(r.Channels, func(c ChannelReport) bool { return c.Name == name })]
}

// unread is how many bytes of a channel lie beyond a sink's cursor.
func (c *ChannelReport) unread(s *SinkReport) int64 {
	return max(c.usage.End.Offset-max(s.cursor.Offset, c.usage.Start.Offset), 0)
}

func (r *Report) addBacklogs(journals map[string]*journal.Journal) {
	age := func(t time.Time) Seconds {
		if t.IsZero() {
			return 0
		}
		return Seconds(max(r.Time.Sub(t), 0).Seconds())
	}
	for i := range r.Sinks {
		s := &r.Sinks[i]
		c := r.channel(s.Channel)
		in := Backlog{Events: max(c.usage.End.Events-max(s.cursor.Events, c.usage.Start.Events), 0)}
		if in.Events > 0 {
			_, arrival, _ := journals[c.Name].Seek(s.cursor, time.Time{}) // it may just have been delivered and deleted
			in.Bytes, in.Age = c.unread(s), age(arrival)
		}
		c.Backlog = Backlog{Events: max(c.Backlog.Events, in.Events), Bytes: max(c.Backlog.Bytes, in.Bytes), Age: max(c.Backlog.Age, in.Age)}
		s.Backlog = Backlog{Events: s.Total.Queued, Bytes: in.Bytes + s.spools.Bytes, Age: max(in.Age, age(s.spools.Oldest), age(s.owedSince))}
		s.OpenFiles, s.WaitingFiles = s.spools.Open, s.spools.Waiting
	}
	for _, s := range r.Sinks {
		r.channel(s.Channel).Backlog.Bytes += s.DeadBytes
	}
}

// Failing reports a condition that keeps events from their destination.
func (c ComponentReport) Failing() bool {
	return slices.ContainsFunc(c.Conditions, func(c status.Condition) bool { return c.Level >= slog.LevelError })
}

func (c ComponentReport) failed() bool {
	return c.Counts[component.CountUnread]+c.Counts[component.CountLost]+c.Counts[component.CountDropped] > 0 || c.Failing()
}

// Complete reports that all that the run found has reached every sink.
func (r Report) Complete() bool {
	return !slices.ContainsFunc(r.Sources, SourceReport.failed) && !slices.ContainsFunc(r.Channels, ChannelReport.failed) &&
		!slices.ContainsFunc(r.Sinks, func(s SinkReport) bool {
			return s.failed() || s.Run.Queued > 0 || s.Run.DeadLetters > 0 || len(s.Run.Lost) > 0
		})
}
