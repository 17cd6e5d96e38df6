// Package setting has the value types and the errors of configuration.
package setting

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a static binary cannot count on the system's

	"github.com/agext/levenshtein"
	"github.com/dustin/go-humanize"

	"weblog-agent/internal/event"
)

// Error blames one setting, so that the loader can point at its line.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an Error.
func Errorf(name, format string, args ...any) error {
	return &Error{name, fmt.Errorf(format, args...)}
}

// ErrNoField is behind a reference to a field that events lack.
var ErrNoField = errors.New("events here have no field")

// CheckField refuses a name that is not among the known fields.
func CheckField(name string, known []string) error {
	if slices.Contains(known, name) || slices.Contains(known, event.AnyField.Name) {
		return nil
	}
	if slices.Contains(known, event.GroupKeyField) {
		return fmt.Errorf("a sink that counts writes groups, and these have no column %q. %s", name, Suggest(name, known))
	}
	return fmt.Errorf("%w %q; interceptors add fields. %s", ErrNoField, name, Suggest(name, known))
}

// Nearest is the choice that a wrong name is a slip for, or "".
func Nearest(wrong string, choices []string) string {
	best, bestDistance := "", 1+max(1, len(wrong)/3)
	for _, choice := range choices {
		a, b := strings.ToLower(wrong), strings.ToLower(choice)
		distance := levenshtein.Distance(a, b, nil)
		if slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
			distance = min(distance, 1) // swapped letters are one slip
		}
		if distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	return best
}

// Suggest is a sentence that offers the choice nearest to a wrong name, or else all of them.
func Suggest(wrong string, choices []string) string {
	switch best := Nearest(wrong, choices); {
	case best != "":
		return fmt.Sprintf("Did you mean %q?", best)
	case len(choices) == 0:
		return "There are none."
	}
	return "Choose from: " + strings.Join(choices, ", ") + "."
}

// Size is a number of bytes, written with a unit.
type Size int64

func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	unitless := !strings.ContainsAny(strings.ToLower(string(text)), "bkmgt")
	if err != nil || n > math.MaxInt64 || n > 0 && unitless || strings.Contains(string(text), ",") {
		return fmt.Errorf(`%q is not a size. Write a number and a unit, such as "256MiB" or "1.5GB"`, text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// Duration is a length of time, written with a unit.
type Duration struct{ time.Duration }

func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(strings.ToLower(string(text))); err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a duration. Write a number and a unit, such as "30s", "5m" or "24h"`, text)
	}
	return nil
}

// Zone is a time zone.
type Zone struct{ *time.Location }

func (z *Zone) UnmarshalText(text []byte) (err error) {
	name := string(text)
	for _, word := range []string{"UTC", "GMT", "Local"} {
		if strings.EqualFold(name, word) {
			name = word
		}
	}
	if z.Location, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf(`%q is not a time zone. Write "UTC", "Local" or a name with its capitals, such as "Europe/Berlin"`, text)
	}
	return nil
}

// Secret is text that no message shows.
type Secret string

func (Secret) String() string   { return "(secret)" }
func (Secret) GoString() string { return "(secret)" }

// NewField is the name of a field that a component adds.
type NewField string

var fieldName = regexp.MustCompile(`^[\w.-]+$`)

func (f *NewField) UnmarshalText(text []byte) error {
	*f = NewField(text)
	if !fieldName.Match(text) {
		return fmt.Errorf("%q is not a field name. Use letters, digits, _, . and -", text)
	}
	if slices.Contains([]NewField{event.BodyField, event.TimeField, event.ParseErrorField}, *f) {
		return errors.New(string(text) + " is a field of the agent's own. Choose another name")
	}
	return nil
}
