// Package files is the source that reads finished files, once each, from a local folder, HDFS or a bucket.
//
// A run is a series of rounds on one goroutine. Each lists the files, matches them to the
// streams that the channel has marks of, reads what is new, and disposes of what is durable.
package files

import (
	"context"
	"errors"
	"strings"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/glob"
	"weblog-agent/internal/inuse"
	"weblog-agent/internal/logtext"
	"weblog-agent/internal/pattern"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/store/locate"
)

// Config holds the settings of a files source.
type Config struct {
	Paths          []string           `hcl:"paths,required" doc:"Local paths, or URLs that start with hdfs:// or s3://. * matches within a name, ** any depth, and a folder means all below it."`
	Exclude        []string           `hcl:"exclude" doc:"Files and folders to leave alone. A pattern without / is matched against the name."`
	NamePattern    pattern.Whole      `hcl:"name_pattern" doc:"Regular expression, as in Java, that all of a file's name must match too."`
	ExcludePattern pattern.Whole      `hcl:"exclude_pattern" doc:"Regular expression for the whole names of further files and folders to leave alone."`
	WhenDone       string             `hcl:"when_done" default:"keep" oneof:"keep,rename,delete" doc:"What to do with a file once all its events would survive a crash."`
	DoneSuffix     string             `hcl:"done_suffix" default:".COMPLETED" doc:"What rename adds to a name. Files that end in it are never read."`
	MinAge         setting.Duration   `hcl:"min_age" default:"2s" doc:"How long a file must have been unchanged."`
	PollInterval   setting.Duration   `hcl:"poll_interval" default:"2s" doc:"Least time between two listings."`
	Encoding       logtext.Charset    `hcl:"encoding" default:"utf-8" doc:"Character set of the files, such as utf-16le, gbk or latin1. A byte order mark overrides it."`
	FileField      setting.NewField   `hcl:"file_field" doc:"Name of a field to add, holding the file's path or URL."`
	NameField      setting.NewField   `hcl:"name_field" doc:"Name of a field to add, holding the file's name without its folder."`
	Multiline      *logtext.Multiline `hcl:"multiline" doc:"Keep the lines of one event together, such as a message and its stack trace."`
	FlumeTracker   string             `hcl:"flume_tracker" doc:"The trackerDir of a Flume spooldir source. A file that Flume left half read goes on from there, and those that it marked as completed there are not read."`
	locate.Config
}

const (
	keep   = "keep"
	rename = "rename"
)

// limits bound what the source remembers. Every checkpoint repeats it.
type limits struct {
	streams int
	retire  time.Duration // for a file that is gone to be forgotten
}

var defaultLimits = limits{streams: 200_000, retire: 7 * 24 * time.Hour}

type source struct {
	Config
	env     component.Env
	places  []*place
	exclude []string
	limits  limits

	writersOf func(name string) inuse.State
}

// New makes a files source. It connects when it runs.
func New(cfg Config, env component.Env) (component.Source, error) {
	s := &source{Config: cfg, env: env, limits: defaultLimits, writersOf: writersOf}
	var errs []error
	if len(cfg.Paths) == 0 {
		errs = append(errs, setting.Errorf("paths", "is empty. Name a folder, such as /var/spool/weblogs"))
	}
	if cfg.DoneSuffix == "" || strings.ContainsAny(cfg.DoneSuffix, "/:\x00") {
		errs = append(errs, setting.Errorf("done_suffix", `must be the end of a name, with no / or colon, such as ".done"`))
	}
	if cfg.FlumeTracker != "" {
		s.FlumeTracker = env.Path(cfg.FlumeTracker)
	}
	if cfg.PollInterval.Duration <= 0 {
		errs = append(errs, setting.Errorf("poll_interval", "must be above 0"))
	}
	for _, pattern := range cfg.Paths {
		p, err := s.locate("paths", pattern)
		if errs = append(errs, err); err == nil {
			s.places = append(s.places, p)
			env.Schema.Add(p.fields()...)
		}
	}
	for _, pattern := range cfg.Exclude {
		errs = append(errs, s.addExclude(pattern))
	}
	env.Schema.Add(logtext.PieceField)
	for _, name := range []setting.NewField{cfg.FileField, cfg.NameField} {
		if name != "" {
			env.Schema.Add(event.Field{Name: string(name)})
		}
	}
	return s, errors.Join(errs...)
}

func (s *source) addExclude(pattern string) error {
	if !strings.Contains(pattern, "://") {
		compiled, err := glob.Local("exclude", []string{strings.TrimSuffix(pattern, "/")}, s.env.ConfigDir, true)
		s.exclude = append(s.exclude, compiled...)
		return err
	}
	p, err := s.locate("exclude", pattern)
	if err == nil {
		s.exclude = append(s.exclude, p.String())
	}
	return err
}

// Run implements component.Source.
func (s *source) Run(ctx context.Context, in component.Intake) error {
	defer func() {
		for _, p := range s.places {
			_ = p.tree.Close() // it only drops idle connections
		}
	}()
	r, err := newRun(ctx, s, in)
	if err == nil {
		err = r.readTracker()
	}
	if err == nil {
		err = r.run()
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Sampler gives a source that reads as model does, at once and changing no file, or nil if model is
// not a files source. With a path, it reads that local file instead of its own.
func Sampler(model component.Source, path string) component.Source {
	own, ok := model.(*source)
	if !ok {
		return nil
	}
	s := *own
	s.WhenDone, s.MinAge.Duration, s.FlumeTracker = keep, 0, ""
	if path != "" {
		s.places, s.exclude, s.NamePattern, s.ExcludePattern = []*place{localFile(path)}, nil, pattern.Whole{}, pattern.Whole{}
	}
	return &s
}
