// Package rolling is the writer behind every sink that makes files.
//
// Each open file is a spool in data_dir, which can be cut back to its length at
// the last checkpoint. A closed spool is put at the destination under a hidden
// name and then renamed, so a visible file is always whole.
package rolling

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/hive"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/store"
	"weblog-agent/internal/template"
)

// Config holds the settings that all such sinks share.
type Config struct {
	Path         string           `hcl:"path,required" doc:"Folder for the files. May hold time escapes and {field} names."`
	FilePrefix   string           `hcl:"file_prefix" default:"events" doc:"Start of each file's name. May hold the same escapes."`
	FileSuffix   Suffix           `hcl:"file_suffix" doc:"End of each file's name, or \"\" for none. The default shows the format and the compression, as in .log.gz."`
	Format       string           `hcl:"format" default:"text" oneof:"text,json,csv,tsv,avro,parquet,orc,sequencefile,avro_event,avro_encoded,header_and_text,raw" doc:"text writes each body, or the one chosen column; json an object of the fields. The page on tables has the others."`
	Compression  string           `hcl:"compression" oneof:"none,gzip,zstd,snappy,deflate,lz4,bzip2" doc:"The default is snappy for avro, avro_event, parquet and orc, and otherwise none."`
	Header       bool             `hcl:"header" doc:"Start each csv or tsv file with the columns' names."`
	AvroSchema   string           `hcl:"avro_schema" doc:"For avro_encoded: the schema, in JSON, of events that bring none. Take it from file()."`
	ValueClass   string           `hcl:"value_class" default:"bytes" oneof:"bytes,text" doc:"Whether a sequencefile's values are BytesWritable or Text, as with Flume's writeFormat."`
	Timezone     setting.Zone     `hcl:"timezone" default:"UTC" doc:"Zone of the time escapes, and of times in JSON."`
	PathTime     string           `hcl:"path_time" default:"event" oneof:"event,arrival" doc:"Which time the escapes show: the event's own, or when the agent took it."`
	Round        setting.Duration `hcl:"round" doc:"Round times in the path down to a multiple of this, such as 10m or 6h."`
	RollInterval setting.Duration `hcl:"roll_interval" default:"10m" doc:"Age at which a file closes. 0 is no limit."`
	RollSize     setting.Size     `hcl:"roll_size" default:"256MiB" doc:"Size before compression at which a file closes. 0 is no limit."`
	RollCount    int              `hcl:"roll_count" doc:"Number of events at which a file closes. 0 is no limit."`
	RollIdle     setting.Duration `hcl:"roll_idle" doc:"Time without an event after which a file closes. 0 is no limit."`
	MaxValues    int              `hcl:"max_path_values" default:"1000" doc:"Distinct {field} values that may have files open. Events with further ones go under too-many-values."`
	HiveTable    string           `hcl:"hive_table" doc:"Hive table, as database.table, to create for the files and to keep up to date."`
	Hive         *hive.Config     `hcl:"hive" doc:"The metastore of hive_table."`
}

// Suffix is the end of a name, which may be set to nothing.
type Suffix struct {
	text string
	set  bool
}

func (s *Suffix) UnmarshalText(text []byte) error {
	*s = Suffix{string(text), true}
	if len(text) > maxSuffix || strings.ContainsAny(s.text, "/:\x00") {
		return fmt.Errorf(`must be the end of a name, of up to %d bytes with no / or colon, such as ".log"`, maxSuffix)
	}
	if (store.Entry{Name: s.text}).Unfinished() {
		return fmt.Errorf("%q is how unfinished files end, so readers would skip them all", text)
	}
	return nil
}

func (s Suffix) or(usual string) string {
	if s.set {
		return s.text
	}
	return usual
}

// Destination is the part of a sink's path that no event changes.
type Destination struct {
	Store Store
	Root  string // as the user knows it, such as hdfs://namenode:8020/logs
	// Forbidden lists the characters that the store refuses in a name.
	Forbidden string
	// MaxPath is the most bytes that a file's path below the root may have. 0 is no limit.
	MaxPath int
	// Atomic means that Put shows a file whole or not at all, and never replaces one. It then gets the final name.
	Atomic bool
}

// New makes a sink. Open gets the constant start of cfg.Path.
func New(cfg Config, env component.Env, open func(root string) (Destination, error)) (component.Sink, error) {
	root, folders := template.SplitRoot(cfg.Path)
	dest, destErr := open(root)
	if folders != "" {
		folders = strings.TrimSuffix(folders, "/") + "/"
	}
	dirs, dirErr := parseName("path", folders, env, dest.Forbidden)
	prefix, prefixErr := parseName("file_prefix", cfg.FilePrefix, env, dest.Forbidden+"/")
	rows, formatErr := format.For(format.Shape{
		Format: cfg.Format, Codec: cfg.Compression, Header: cfg.Header, TextValue: cfg.ValueClass == "text", ForTable: cfg.HiveTable != "",
	}, env.Output)
	rows.Schema = cfg.AvroSchema
	if err := errors.Join(cfg.checkSchema(), cfg.checkTimed(dirs, prefix, env.Output), destErr, dirErr, prefixErr, formatErr, cfg.check()); err != nil {
		return nil, err
	}
	env.Status.Set(component.CountFiles, 0)
	s := &Sink{
		cfg: cfg, dest: dest, status: env.Status, fs: env.FS,
		template: dirs.Join(prefix), format: rows, suffix: cfg.FileSuffix.or(rows.Extension()),
		layout: fmt.Sprint(folders, cfg.FilePrefix, rows.Shape, cfg.Timezone, cfg.Round) + env.Output.Layout(),
		runID:  newRunID(), syncing: new(errgroup.Group),
	}
	return s, s.declare(env)
}

func (c Config) checkSchema() error {
	if c.AvroSchema == "" {
		return nil
	} else if c.Format != format.Encoded {
		return setting.Errorf("avro_schema", "is for the format %s", format.Encoded)
	} else if _, err := format.ParseSchema(c.AvroSchema); err != nil {
		return &setting.Error{Name: "avro_schema", Err: err}
	}
	return nil
}

// checkTimed keeps running totals, which have no time, from being filed as if by that of their events.
func (c Config) checkTimed(dirs, prefix template.Template, o event.Output) error {
	if o.Groups == nil || o.Columns[0].Name == event.WindowField || c.PathTime == "arrival" || !dirs.Timed() && !prefix.Timed() {
		return nil
	}
	name := "path"
	if !dirs.Timed() {
		name = "file_prefix"
	}
	return setting.Errorf(name, `has time escapes, but without a window a row has no time. To file counts by their events' time, add a window, such as "1h"; `+
		`to file them by when they are written, add path_time = "arrival"`)
}

func parseName(name, text string, env component.Env, forbidden string) (template.Template, error) {
	t, err := template.Parse(text, env.Schema.Names())
	if err != nil {
		return t, &setting.Error{Name: name, Err: err}
	}
	example := t.Example(time.Now())
	if i := strings.IndexAny(example, forbidden); i >= 0 {
		return t, setting.Errorf(name, "expands to %q, and %q cannot be in a name there", example, example[i])
	}
	if slices.Contains(strings.Split(example, "/"), "..") {
		return t, setting.Errorf(name, "has .. after an escape, which would leave the folder")
	}
	return t, nil
}

func (c Config) check() error {
	var errs []error
	if strings.TrimSpace(c.Path) == "" {
		errs = append(errs, setting.Errorf("path", "is empty. Name a folder"))
	}
	if strings.IndexAny(c.FilePrefix, "._") == 0 {
		errs = append(errs, setting.Errorf("file_prefix", "must not start with . or _, which hides files from Hive and Spark"))
	}
	if round := c.Round.Duration; round > 24*time.Hour || round%time.Second != 0 ||
		round > time.Minute && round%time.Minute != 0 || round > time.Hour && round%time.Hour != 0 {
		errs = append(errs, setting.Errorf("round", "must be whole seconds up to a minute, minutes up to an hour, or hours up to a day"))
	}
	if c.MaxValues < 1 || c.MaxValues > maxOpenFiles {
		errs = append(errs, setting.Errorf("max_path_values", "must be from 1 to %d", maxOpenFiles))
	}
	return errors.Join(errs...)
}
