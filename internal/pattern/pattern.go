// Package pattern matches regular expressions written for Java, in bounded time and without allocating.
//
// Go's own package lacks lookaround and references and cannot say where a match failed, and the
// libraries that have them stop a runaway by the clock, which gives one line different results.
// So Go's parser and compiler make the program, and match.go runs it.
package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Limits, far above what people write.
const (
	maxText  = 10_000
	maxSteps = 50_000
)

// Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	// Names has an entry for each group, empty if it has no name. Group 0 is the whole match.
	Names []string

	tree     *syntax.Regexp
	steps    []step
	start    int32
	groups   []int // the parser's number of each
	captures int
	forks    int        // steps whose visits can be remembered
	anchored bool       // to the start of the text
	first    *[256]bool // bytes that a match can start with; nil for any place
	leadLoop *step      // a repeat that every match starts with
	matchers sync.Pool
}

type op uint8

const (
	opFail op = iota
	opChar
	opLoop // a greedy repeat of one character, then other
	opFork // next, or else other
	opJump
	opSave
	opPlace
	opAccept
	opAhead // these run next up to its opAccept, then go on at other
	opBehind
	opAtomic
	opReference
)

type step struct {
	op          op
	negated     bool
	next, other int32
	arg         int32 // a capture's slot, a place's conditions, or how far to look behind
	fork        int32 // its number among the forks, or -1
	ascii       *[256]bool
	inst        *syntax.Inst
	first       *[256]bool // of a step after an opLoop: the bytes that it can go on with; nil for any
	until       *[256]bool // of the opChar in a lazy repeat: the same, for the step after that
}

// Setting is a pattern in a config. It is nil if that is missing or wrong.
type Setting struct{ *Pattern }

func (s *Setting) UnmarshalText(text []byte) (err error) {
	s.Pattern, err = Compile(string(text))
	return err
}

// Whole is a Setting that must match all of a text.
type Whole struct{ Setting }

func (w *Whole) UnmarshalText(text []byte) error {
	if err := w.Setting.UnmarshalText(text); err != nil { // it could close the group
		return err
	}
	return w.Setting.UnmarshalText([]byte("^(?:" + string(text) + ")$"))
}

// Admits is true of any text if there is no pattern.
func (w Whole) Admits(text string) bool {
	if w.Pattern == nil {
		return true
	}
	m := w.Matcher()
	defer m.Release()
	return m.Find([]byte(text))
}

// Compile reads a pattern.
func Compile(text string) (*Pattern, error) {
	p := &Pattern{}
	return p, p.compile(text)
}

func (p *Pattern) compile(text string) error {
	if len(text) > maxText {
		return fmt.Errorf("is longer than %d bytes", maxText)
	}
	text, err := fromJava(text)
	if err != nil {
		return err
	}
	if p.tree, err = syntax.Parse(text, syntax.Perl); err != nil {
		if bad, ok := errors.AsType[*syntax.Error](err); ok && strings.Contains(bad.Expr, "(?P<0") {
			return errors.New(bad.Code.String()) // without the rewritten text
		} else if ok && (bad.Code == syntax.ErrInvalidEscape || strings.HasPrefix(strings.ToLower(bad.Expr), `\p`)) {
			return fmt.Errorf("%s is not supported", bad.Expr)
		}
		return errors.New(strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	names := p.tree.CapNames()
	for i, name := range names {
		if !strings.HasPrefix(name, "0") {
			p.Names, p.groups = append(p.Names, name), append(p.groups, i)
		}
	}
	program, _ := syntax.Compile(p.tree.Simplify()) // it has no errors
	if len(program.Inst) > maxSteps {
		return errors.New("repeats too much. Write + or * in place of a large count")
	}
	p.start, p.captures = int32(program.Start), 2*len(names)
	return p.link(program.Inst, names)
}

func (p *Pattern) link(insts []syntax.Inst, names []string) error {
	p.steps = make([]step, len(insts))
	for i := range insts {
		p.steps[i] = stepOf(&insts[i])
	}
	var open []int // lookarounds and atomic groups; the compiler keeps the pattern's order
	refers := false
	for i := range p.steps {
		s := &p.steps[i]
		switch {
		case s.op == opFork:
			if len(open) == 0 {
				s.fork, p.forks = int32(p.forks), p.forks+1
			}
			if body := p.steps[s.next]; body.op == opChar && int(body.next) == i {
				s.op, s.ascii, s.inst = opLoop, body.ascii, body.inst
			}
		case s.op != opSave || !strings.HasPrefix(names[s.arg/2], "0"):
		case s.arg%2 == 0:
			open = append(open, i)
		default:
			first := &p.steps[open[len(open)-1]]
			if err := p.special(first, int(s.arg/2), names[s.arg/2]); err != nil {
				return err
			}
			first.other, s.op, open, refers = s.next, opAccept, open[:len(open)-1], refers || first.op == opReference
		}
	}
	if refers { // then what follows a fork depends on the way there
		p.forks = 0
	}
	p.findShortcuts(refers)
	return nil
}

// findShortcuts works out the places that a search need not try.
func (p *Pattern) findShortcuts(refers bool) {
	lead := p.start
	for p.steps[lead].op == opSave || p.steps[lead].op == opJump {
		lead = p.steps[lead].next
	}
	s := &p.steps[lead]
	p.anchored, p.first = s.op == opPlace && syntax.EmptyOp(s.arg) == syntax.EmptyBeginText, p.firstBytes(p.start)
	if after := &p.steps[s.next]; s.op == opChar && after.op == opLoop && after.next == lead { // x+
		s = after
	}
	if s.op == opLoop && !refers {
		p.leadLoop = s
	}
	if len(p.steps) > 1000 { // each table can cost a walk through them all
		return
	}
	for i, s := range p.steps {
		if s.op == opLoop {
			p.steps[s.other].first = p.firstBytes(s.other)
		} else if s.op == opFork && p.steps[s.other].op == opChar && int(p.steps[s.other].next) == i {
			p.steps[s.other].until = p.firstBytes(s.next)
		}
	}
}

// firstBytes gives those that can be read first from a step, or nil if none need be.
func (p *Pattern) firstBytes(at int32) *[256]bool {
	if first := new([256]bool); p.addFirst(first, at, map[int32]bool{}) {
		return first
	}
	return nil
}

func stepOf(inst *syntax.Inst) step {
	s := step{next: int32(inst.Out), other: int32(inst.Arg), arg: int32(inst.Arg), fork: -1, inst: inst}
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		s.op, s.ascii = opChar, new([256]bool)
		for c := range rune(utf8.RuneSelf) {
			s.ascii[c] = inst.MatchRune(c)
		}
	case syntax.InstAlt:
		s.op = opFork
	case syntax.InstNop:
		s.op = opJump
	case syntax.InstCapture:
		s.op = opSave
	case syntax.InstEmptyWidth:
		s.op = opPlace
	case syntax.InstMatch:
		s.op = opAccept
	}
	return s
}

// special makes the step that opens a group into what its name stands for.
func (p *Pattern) special(s *step, capture int, name string) error {
	s.negated = name == notAhead || name == notBehind
	switch name {
	case ahead, notAhead:
		s.op = opAhead
	case atomic:
		s.op = opAtomic
	case behind, notBehind:
		s.op = opBehind
		walk(p.tree, func(re *syntax.Regexp) {
			if re.Op == syntax.OpCapture && re.Cap == capture {
				s.arg = int32(longest(re))
			}
		})
	default:
		name = strings.TrimPrefix(name, reference)
		group, err := p.Group(name)
		if err != nil {
			return err
		}
		s.op, s.arg = opReference, int32(2*p.groups[group])
	}
	return nil
}

// Group finds a group by its name or number.
func (p *Pattern) Group(name string) (int, error) {
	group, err := strconv.Atoi(name)
	if err != nil {
		group = slices.Index(p.Names, name)
	}
	if group < 0 || group >= len(p.Names) {
		return 0, fmt.Errorf("refers to the group %s, which the pattern does not have", name)
	}
	return group, nil
}

// addFirst marks the bytes that can be read first from a step, or reports that none need be.
func (p *Pattern) addFirst(first *[256]bool, at int32, seen map[int32]bool) bool {
	if seen[at] {
		return true
	}
	seen[at] = true
	switch s := p.steps[at]; s.op {
	case opChar:
		for c := range first {
			first[c] = first[c] || s.ascii[c] || c >= utf8.RuneSelf
		}
		return true
	case opLoop, opFork:
		return p.addFirst(first, s.next, seen) && p.addFirst(first, s.other, seen)
	case opJump, opSave, opPlace, opAtomic:
		return p.addFirst(first, s.next, seen)
	case opAhead, opBehind:
		return p.addFirst(first, s.other, seen)
	}
	return false
}

func walk(re *syntax.Regexp, visit func(*syntax.Regexp)) {
	visit(re)
	for _, sub := range re.Sub {
		walk(sub, visit)
	}
}

// longest is no less than the characters that a part can match.
func longest(re *syntax.Regexp) (n int) {
	const unbounded = 1 << 30
	for _, sub := range re.Sub {
		n = min(n+longest(sub), unbounded)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpPlus:
		return unbounded
	case syntax.OpRepeat:
		if re.Max < 0 {
			return unbounded
		}
		return min(n*re.Max, unbounded)
	}
	return n
}

// HasAnchor reports a ^ or $ anywhere.
func (p *Pattern) HasAnchor() (found bool) {
	walk(p.tree, func(re *syntax.Regexp) { found = found || re.Op >= syntax.OpBeginLine && re.Op <= syntax.OpEndText })
	return found
}

// SelfContained reports that no match depends on the text around it. What a text lacks, any part of it then lacks.
func (p *Pattern) SelfContained() bool {
	return !slices.ContainsFunc(p.steps, func(s step) bool { return s.op == opPlace || s.op >= opAhead })
}

// Covers reports that a match spans the whole text, with only fixed text and spaces outside the kept groups.
func (p *Pattern) Covers(kept func(group int) bool) bool {
	var covered func(re *syntax.Regexp, repeated bool) bool
	covered = func(re *syntax.Regexp, repeated bool) bool {
		switch re.Op {
		case syntax.OpCapture:
			if group := slices.Index(p.groups, re.Cap); group >= 0 && kept(group) {
				return !repeated
			}
		case syntax.OpCharClass:
			return !slices.ContainsFunc(re.Rune, func(r rune) bool { return !unicode.IsSpace(r) })
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpAlternate:
			return false
		case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
			repeated = true
		}
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !covered(sub, repeated) })
	}
	parts := p.tree.Sub
	return p.anchored && p.tree.Op == syntax.OpConcat && parts[len(parts)-1].Op == syntax.OpEndText && covered(p.tree, false)
}
