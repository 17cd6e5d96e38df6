package timestamp

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/status"
	"weblog-agent/internal/timetext"
)

var arrival = event.At(time.Date(2025, time.January, 1, 0, 30, 0, 0, time.UTC))

func newEnv() component.Env {
	return component.Env{Schema: &event.Schema{{Name: "ms", Type: event.Int}}, Status: status.New(slog.New(slog.DiscardHandler), "test")}
}

func batchOf(lines ...string) *event.Batch {
	b := &event.Batch{Arrival: arrival}
	for _, line := range lines {
		b.Add(event.Store(b, line), 0)
	}
	return b
}

func run(t *testing.T, cfg Config, b *event.Batch) (times []event.Value, warnings []status.Condition) {
	t.Helper()
	env := newEnv()
	cfg.Timezone.Location = cmp.Or(cfg.Timezone.Location, time.UTC)
	timestamp, err := New(cfg, env)
	if err != nil {
		t.Fatal(err)
	}
	timestamp.Intercept(b)
	return b.Column(event.TimeField).Values, env.Status.Conditions()
}

func TestFormats(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{"", "", "2024-03-05T07:08:09Z", "2024-03-05T07:08:09Z"},
		{"", "Asia/Tokyo", "2024-03-05T07:08:09.123456789+05:30", "2024-03-05T01:38:09.123456Z"},
		{"", "", "2024-03-05 07:08:09 -0100", "2024-03-05T08:08:09Z"},
		{"", "", "2024-03-05 07:08:09+02", "2024-03-05T05:08:09Z"},
		{"", "Europe/Berlin", " 2024-07-05 07:08:09,120 ", "2024-07-05T05:08:09.12Z"},
		{"", "", "05/Mar/2024:07:08:09 +0100", "2024-03-05T06:08:09Z"},
		{"", "", "1709622489.123", "2024-03-05T07:08:09.123Z"},
		{"", "", "1709622489123", "2024-03-05T07:08:09.123Z"},
		{"", "", "20240305", ""},
		{"", "", "20240305070809", ""},
		{"", "", "01/02/2024 07:08:09", ""},
		{"", "", "2024-02-30T07:08:09Z", ""},
		{"unix", "", "86400", "1970-01-02T00:00:00Z"},
		{"unix", "", "1709622489123", ""},
		{"unix", "", "NaN", ""},
		{"UNIX_MS", "", "1500", "1970-01-01T00:00:01.5Z"},
		{"%d.%m.%Y %H:%M:%S,%f", "Asia/Kolkata", "05.03.2024 07:08:09,5", "2024-03-05T01:38:09.5Z"},
		{"%D %I:%M %p", "", "03/05/24 12:08 AM", "2024-03-05T00:08:00Z"},
		{"%F %T %z", "Asia/Tokyo", "2024-03-05 07:08:09 +0000", "2024-03-05T07:08:09Z"},
		{"%F %T %Z", "Asia/Tokyo", "2024-03-05 07:08:09 GMT", "2024-03-05T07:08:09Z"},
		{"%F %T %Z", "America/Los_Angeles", "2024-03-05 07:08:09 PST", "2024-03-05T15:08:09Z"},
		{"%F %T %Z", "", "2024-03-05 07:08:09 PST", ""},
		// Without a year, around an arrival on New Year's Day.
		{"%b %e %T", "", "Dec 31 23:59:00", "2024-12-31T23:59:00Z"},
		{"%b %e %T", "", "Jan  1 09:00:00", "2025-01-01T09:00:00Z"},
		{"%b %e %T", "", "Feb 29 09:00:00", "2024-02-29T09:00:00Z"},
	} {
		cfg := Config{Field: event.BodyField, Format: c.format}
		if err := cfg.Timezone.UnmarshalText([]byte(c.zone)); err != nil {
			t.Fatal(err)
		}
		times, warnings := run(t, cfg, batchOf(c.text))
		var got string
		if times[0] != event.Null {
			got = times[0].Time().UTC().Format(time.RFC3339Nano)
		}
		if got != c.want || (len(warnings) > 0) != (c.want == "") {
			t.Errorf("%+v: got %q and the warnings %v", c, got, warnings)
		}
	}
}

func TestPattern(t *testing.T) {
	for _, pattern := range []string{`at=(\d+)`, `\d+$`} {
		times, warnings := run(t, Config{Pattern: pattern, Format: "unix"}, batchOf("at=1", "a at=1", "a secret", "at=2", "at=1"))
		if want := []event.Value{1e6, 1e6, event.Null, 2e6, 1e6}; !slices.Equal(times, want) {
			t.Errorf("%s: got %d, want %d", pattern, times, want)
		}
		if len(warnings) != 1 || strings.Contains(warnings[0].Text, "secret") {
			t.Errorf("%s: warnings %v", pattern, warnings)
		}
	}
}

func TestExistingTimes(t *testing.T) {
	for _, c := range []struct {
		cfg  Config
		want []event.Value
	}{
		{Config{}, []event.Value{7, arrival, 9}},
		{Config{Overwrite: true}, []event.Value{arrival, arrival, arrival}},
		{Config{Field: "ms", Format: "unix_ms"}, []event.Value{7, 2000, 9}},
		{Config{Field: "ms", Format: "unix_ms", Overwrite: true}, []event.Value{1000, 2000, 9}},
	} {
		b := batchOf("a", "b", "c")
		copy(b.Set(timeField), []event.Value{7, event.Null, 9})
		copy(b.Set(event.Field{Name: "ms", Type: event.Int}), []event.Value{1, 2, event.Null})
		if got, _ := run(t, c.cfg, b); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %d, want %d", c.cfg, got, c.want)
		}
	}
}

func TestRefusesLayoutsThatMisread(t *testing.T) {
	for format, want := range map[string]string{
		"yyyy-MM-dd HH:mm:ss": "both month and day",
		"2006-01-02":          "both month and day",
		"%H:%M:%S":            "both month and day",
		"%Y-%M-%d":            "both month and day",
		"%Y-%m-%d %H:%m":      "Minutes are %M",
		"%Y-%m-%d %I:%M":      "Add %p",
		"%F %T,%L":            `unexpected format "%L"`,
	} {
		if _, err := New(Config{Pattern: ".+", Format: format}, newEnv()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("", "2024-03-05 07:08:09,120", "05/Mar/2024:07:08:09 +0100")
	f.Add("unix_ms", "1", "1709622489123")
	f.Add("%b %e %T %Z", "Mar  5 07:08:09 UTC", "Mar  5 07:08:10 CET")
	f.Fuzz(func(t *testing.T, format, before, text string) {
		if _, err := timetext.NewFormat("format", format, time.UTC); len(format) > 100 || err != nil {
			return
		}
		cfg := Config{Field: event.BodyField, Format: format}
		after, _ := run(t, cfg, batchOf(before, text))
		alone, _ := run(t, cfg, batchOf(text))
		if after[1] != alone[0] {
			t.Errorf("got %d after %q, and %d alone", after[1], before, alone[0])
		}
		if year := alone[0].Time().Year(); alone[0] != event.Null && (year < -1 || year > 10000) {
			t.Errorf("got the year %d", year)
		}
	})
}

func TestFieldsOfOtherTypes(t *testing.T) {
	want := event.At(time.Date(2024, time.March, 5, 7, 8, 9, 0, time.UTC))
	for _, c := range []struct {
		format      string
		kind        event.Type
		value, want event.Value
	}{
		{"", event.Float, event.FromFloat(1709622489.125), want + 125_000},
		{"unix_ms", event.Float, event.FromFloat(1709622489000), want},
		{"", event.Float, event.FromFloat(-0.5), event.Null},
		{"%Y%m%d%H%M%S", event.Int, 20240305070809, want},
		{"unix", event.Bool, event.FromBool(true), event.Null},
	} {
		b := batchOf("a")
		b.Share(event.Field{Name: "ms", Type: c.kind}, c.value)
		if times, _ := run(t, Config{Field: "ms", Format: c.format}, b); times[0] != c.want {
			t.Errorf("%+v: got %d", c, times[0])
		}
	}
}
