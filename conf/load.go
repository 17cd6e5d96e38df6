package conf

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weblog-agent/conf/flume"
	"weblog-agent/internal/admin"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// DefaultChannel names the channel of a config that declares none.
const DefaultChannel = "default"

type loader struct {
	path      string
	texts     map[string][]byte // by file
	running   *Config           // empty, except in a reload
	facts     hash.Hash         // of the block being loaded
	kinds     Kinds
	env       component.Env
	log       *slog.Logger
	functions *hcl.EvalContext
	problems  Problems
	secrets   []hcl.Range // values that no problem may show

	translation *flume.Translation // nil for HCL

	// After these, a name that seems unknown may be declared by what did not load.
	lostBlock, lostFields bool

	shared  map[reflect.Type]*hclsyntax.Block // by the type of their settings
	config  Config
	schemas map[string]event.Schema // by source
}

// Load reads a config and builds its components. Env needs only FS and Stdout.
// Mistakes in the file come as Problems.
func Load(path string, kinds Kinds, env component.Env, log *slog.Logger) (*Config, error) {
	return Reload(path, &Config{}, kinds, env, log)
}

// Reload is Load beside a config that is running. An unchanged source is that of the running config, as sinks may consult it.
func Reload(path string, running *Config, kinds Kinds, env component.Env, log *slog.Logger) (*Config, error) {
	l, err := read(path, kinds, env, log, func(l *loader, body *hclsyntax.Body) {
		l.running = running
		l.load(body)
	})
	if err != nil {
		return nil, err
	}
	return new(l.config), nil // a pointer into the loader would keep the running config alive, and so every one before it
}

// read hands a config's body to use, unless its syntax is wrong.
func read(path string, kinds Kinds, env component.Env, log *slog.Logger, use func(*loader, *hclsyntax.Body)) (*loader, error) {
	files, err := Files(path)
	if err != nil {
		return nil, err
	}
	if env.ConfigDir, err = configDir(path); err != nil {
		return nil, err
	}
	l := &loader{
		path: path, texts: map[string][]byte{}, kinds: kinds, env: env, log: log, functions: functions(env),
		facts: sha256.New(), schemas: map[string]event.Schema{},
	}
	body, version := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}, sha256.New()
	for _, name := range files {
		if l.texts[name], err = readText(name); err != nil {
			return nil, err
		}
		l.translate(name)
		version.Write(l.texts[name])
		file, diagnostics := Parse(l.texts[name], name)
		l.reportHCL(diagnostics)
		if !diagnostics.HasErrors() {
			l.merge(body, file.Body.(*hclsyntax.Body))
		}
	}
	l.config.Version = fmt.Sprintf("%.6x", version.Sum(nil))
	if len(l.problems) == 0 && !l.translation.Failed() {
		use(l, body)
	}
	l.reportTranslation()
	return l, l.err()
}

func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

func (l *loader) load(body *hclsyntax.Body) {
	top := newBlock(body, "the top level", hcl.Range{Filename: l.path, Start: hcl.InitialPos})
	l.takeShared(top)
	l.loadTop(top)

	blocks := l.children(top, 2, "channel", "source", "sink")
	if len(blocks["channel"]) == 0 {
		blocks["channel"] = hclsyntax.Blocks{{Type: "channel", Labels: []string{l.kinds.Channels[0].Name, DefaultChannel}, Body: &hclsyntax.Body{}}}
	}
	for _, b := range blocks["channel"] {
		l.loadChannel(b)
	}
	for _, b := range blocks["source"] {
		l.loadSource(b)
	}
	for _, b := range blocks["sink"] {
		l.loadSink(b)
	}
	for _, role := range []string{"source", "sink"} {
		if len(blocks[role]) == 0 && !l.lostBlock {
			l.reportf(body.EndRange, "there is no %s. Add a block such as: %s", role, examples[role])
		}
	}
	if len(l.problems) == 0 { // or else the cause has been reported
		l.checkAllRead(blocks["source"])
	}
}

func (l *loader) loadTop(top block) {
	var settings AgentSettings
	l.decode(top, reflect.ValueOf(&settings).Elem())
	c := &l.config
	c.Path, c.ShutdownTimeout = l.path, settings.ShutdownTimeout.Duration
	c.DataDir, c.DataDirAt = resolveDataDir(settings.DataDir, l.path, l.env), place(top.at("data_dir"))
	if settings.Admin == nil {
		return
	}
	c.AdminBlock = Identity{Status: status.New(l.log, "admin"), At: place(top.inner["admin"].header)}
	env := l.envFor(c.AdminBlock.Status, nil)
	l.facts.Reset()
	err := json.NewEncoder(l.facts).Encode(settings.Admin)
	if err == nil {
		c.Admin, err = admin.New(*settings.Admin, env)
	}
	l.reportBuild(top.inner["admin"], err)
	if c.AdminBlock.Digest = l.digest(); c.AdminBlock.Digest == l.running.AdminBlock.Digest {
		c.Admin = l.running.Admin
	}
}

var (
	validName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	examples  = map[string]string{
		"source":      `source "tail" "web" { paths = ["/var/log/nginx/access.log*"] }`,
		"sink":        `sink "file" "out" { path = "out" }`,
		"channel":     `channel "file" "disk" {}`,
		"interceptor": `interceptor "access_log" {}`,
	}
)

// children sorts the well-formed blocks within a block by type, and reports the others.
func (l *loader) children(parent block, labels int, types ...string) map[string]hclsyntax.Blocks {
	found := map[string]hclsyntax.Blocks{}
	for _, b := range parent.Blocks {
		sameName := func(other *hclsyntax.Block) bool { return other.Labels[1] == b.Labels[1] }
		switch {
		case parent.failed[b.Type]: // reported as a setting
			continue
		case b.Type == "interceptor" && labels == 2:
			l.reportf(b.TypeRange, "an interceptor goes inside a source or a sink")
		case len(types) == 0:
			l.reportf(b.TypeRange, "%s takes no blocks. Is a closing brace missing above %q?", parent.title, b.Type)
		case !slices.Contains(types, b.Type):
			l.reportf(b.TypeRange, "%s takes no block %q. %s", parent.title, b.Type, setting.Suggest(b.Type, slices.Concat(types, parent.known())))
		case len(b.Labels) != labels:
			l.reportf(b.DefRange(), "%s takes %s, as in: %s", b.Type, []string{1: "a kind", 2: "a kind and a name"}[labels], examples[b.Type])
		case labels == 2 && !validName.MatchString(b.Labels[1]):
			l.reportf(b.LabelRanges[1], "%q is not a name. Use up to 100 letters, digits, _, . and -", b.Labels[1])
		case labels == 2 && slices.ContainsFunc(found[b.Type], sameName):
			first := found[b.Type][slices.IndexFunc(found[b.Type], sameName)]
			l.reportf(b.LabelRanges[1], "%s has a %s named %q already. Give this one another name", placeFrom(b.TypeRange, first.TypeRange), b.Type, b.Labels[1])
		default:
			found[b.Type] = append(found[b.Type], b)
			continue
		}
		l.lostBlock = true
	}
	return found
}

func open(b *hclsyntax.Block) block {
	title := fmt.Sprintf("%s %q", b.Type, b.Labels[len(b.Labels)-1])
	return newBlock(b.Body, title, b.TypeRange)
}

// identify begins a component's block.
func (l *loader) identify(b *hclsyntax.Block) Identity {
	l.facts.Reset()
	return Identity{Kind: strings.ToLower(b.Labels[0]), Name: b.Labels[1], Status: status.New(l.log, b.Type+" "+b.Labels[1]), At: place(b.TypeRange)}
}

func (l *loader) envFor(board *status.Board, schema *event.Schema) component.Env {
	env := l.env
	env.Status, env.Schema, env.Facts = board, schema, l.facts
	return env
}

// prepare decodes a block's settings into its kind's and into common, and gives the step that builds the component.
func prepare[T any](l *loader, kinds []Kind[T], raw *hclsyntax.Block, b block, common ...reflect.Value) func(component.Env) T {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name)
		if strings.EqualFold(kind.Name, raw.Labels[0]) {
			settings := reflect.New(kind.Settings).Elem()
			l.note(kind.Name)
			l.inherit(b, kind.Settings)
			l.decode(b, append([]reflect.Value{settings}, common...)...)
			l.lostFields = l.lostFields || raw.Type == "interceptor" && len(b.failed) > 0
			return func(env component.Env) T {
				built, err := kind.build(settings, env)
				l.reportBuild(b, err)
				return built
			}
		}
	}
	l.reportf(raw.LabelRanges[0], "there is no %s of kind %q. %s", raw.Type, raw.Labels[0], setting.Suggest(raw.Labels[0], names))
	b.failed["channel"] = true
	l.lostFields = l.lostFields || raw.Type == "interceptor" || raw.Type == "source"
	return func(component.Env) (none T) { return none }
}

func (l *loader) loadInterceptors(parent block, env component.Env) (all []component.Interceptor) {
	for _, raw := range l.children(parent, 1, "interceptor")["interceptor"] {
		b := open(raw)
		all = append(all, prepare(l, l.kinds.Interceptors, raw, b)(env))
		l.children(b, 0)
	}
	return all
}

func (l *loader) loadChannel(raw *hclsyntax.Block) {
	b, c := open(raw), Channel{Identity: l.identify(raw)}
	c.Channel = prepare(l, l.kinds.Channels, raw, b)(l.envFor(c.Status, nil))
	l.children(b, 0)
	c.Digest = l.digest()
	l.config.Channels = append(l.config.Channels, c)
}

func (l *loader) loadSource(raw *hclsyntax.Block) {
	b, s := open(raw), Source{Identity: l.identify(raw)}
	env := l.envFor(s.Status, &event.Schema{})
	s.Source = prepare(l, l.kinds.Sources, raw, b, reflect.ValueOf(&s.SourceSettings).Elem())(env)
	if _, feeds := s.Source.(component.Feeder); feeds && slices.ContainsFunc(l.config.Sources, func(other Source) bool { return other.Kind == s.Kind }) {
		l.reportf(raw.TypeRange, "there can be only one source of kind %q", s.Kind)
	}
	s.own = l.digest()
	s.Interceptors = l.loadInterceptors(b, env)
	l.note(fmt.Sprint(*env.Schema))
	s.Channel, s.Digest = l.resolveChannel(b, s.Channel), l.digest()
	l.carryOver(&s)
	l.config.Sources, l.schemas[s.Name] = append(l.config.Sources, s), *env.Schema
}

func (l *loader) loadSink(raw *hclsyntax.Block) {
	b, s := open(raw), Sink{Identity: l.identify(raw)}
	build := prepare(l, l.kinds.Sinks, raw, b, reflect.ValueOf(&s.SinkSettings).Elem())
	s.Channel = l.resolveChannel(b, s.Channel)
	l.resolveFrom(b, &s)
	env := l.envFor(s.Status, &event.Schema{})
	for _, source := range l.config.Sources {
		if slices.Contains(s.From, source.Name) {
			env.Schema.Merge(l.schemas[source.Name])
			env.Upstream = append(env.Upstream, source.Source)
		}
	}
	s.Interceptors = l.loadInterceptors(b, env)
	l.note(fmt.Sprint(*env.Schema))
	l.chooseRows(b, &s, *env.Schema)
	l.chooseGroups(b, &s, env.Schema)
	env.Output, s.Upstream = s.Output, env.Upstream
	s.Sink = build(env)
	s.Digest = l.sinkDigest(s)
	l.config.Sinks = append(l.config.Sinks, s)
}
