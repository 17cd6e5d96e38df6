package pattern

import (
	"bytes"
	"errors"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A search first backtracks freely, which is quickest on usual lines. If that takes long, it starts again
// and remembers each fork that it has tried at each place, so that its work grows only as the text does.
const (
	quickWork  = 30 // for each byte
	maxWork    = 1 << 28
	maxVisited = 1 << 27 // bits
	maxChoices = 1 << 20
)

// ErrTooHard ends a search that went over those limits.
var ErrTooHard = errors.New("the pattern needs too many steps for this text")

// Matcher searches one text after another.
type Matcher struct {
	*Pattern
	text    []byte
	from    int // where the next search starts
	saved   []int
	choices []choice
	work    int // that is left
	careful bool
	visited []uint64 // empty unless remembering

	// The latest step of the pattern that failed, and where it first did.
	failedStep int32
	failedAt   int
	halt       int32 // a step whose failure ends the search, as if it had matched
}

// choice is a way not yet tried: a step, at each place from at back to least. A negative step restores a capture instead.
type choice struct{ step, at, least int32 }

// Matcher gives one for the caller's own use, until Release.
func (p *Pattern) Matcher() *Matcher {
	if m, ok := p.matchers.Get().(*Matcher); ok {
		return m
	}
	return &Matcher{Pattern: p, saved: make([]int, p.captures)}
}

// Release hands a matcher back.
func (m *Matcher) Release() {
	m.text = nil
	m.matchers.Put(m)
}

// Find looks for the first match anywhere in a text.
func (m *Matcher) Find(text []byte) bool {
	m.text, m.from, m.careful, m.visited = text, 0, false, m.visited[:0]
	m.work = min(1000+quickWork*len(text), maxWork)
	return m.Next()
}

// Next looks for the match after the last.
func (m *Matcher) Next() bool {
	found := m.search()
	if m.work < 0 && !m.careful {
		m.careful, m.work = true, min(100_000+4*len(m.steps)*len(m.text), maxWork)
		if bits := m.forks * (len(m.text) + 1); bits <= maxVisited && m.forks > 0 {
			m.visited = slices.Grow(m.visited, bits/64+1)[:bits/64+1]
			clear(m.visited)
		}
		found = m.search()
	}
	if !found {
		return false
	}
	start, end := m.Span(0)
	for bit := end * m.forks; len(m.visited) > 0 && bit < (end+1)*m.forks; bit++ {
		m.visited[bit/64] &^= 1 << (bit % 64) // these led to the match, and can lead to the next
	}
	if m.from = end; start == end {
		m.from += m.width(end)
	}
	return true
}

// Err tells a search that gave up from one that found nothing.
func (m *Matcher) Err() error {
	if m.work < 0 {
		return ErrTooHard
	}
	return nil
}

// Span is where a group of the match stands, or -1 twice if it took no part.
func (m *Matcher) Span(group int) (start, end int) {
	return m.saved[2*m.groups[group]], m.saved[2*m.groups[group]+1]
}

func (m *Matcher) width(at int) int {
	_, size := utf8.DecodeRune(m.text[at:])
	return max(size, 1)
}

func (m *Matcher) forget() {
	for i := range m.saved {
		m.saved[i] = -1
	}
}

func (m *Matcher) search() bool {
	m.forget()
	m.choices, m.failedStep, m.failedAt = m.choices[:0], 0, 0
	for at := m.from; at <= len(m.text) && m.work >= 0 && (at == 0 || !m.anchored); at += m.width(at) {
		for m.first != nil && !m.anchored && at < len(m.text) && !m.first[m.text[at]] {
			at++
		}
		if end := m.run(m.start, at, -1); end >= 0 {
			m.saved[0], m.saved[1] = at, end
			return true
		}
		if m.leadLoop != nil { // it has tried every end that a later start within its run could have
			at = m.leadLoop.takeAll(m.text, at)
		}
	}
	return false
}

// seen notes a visit to a fork, and reports an earlier one.
func (m *Matcher) seen(s *step, at int) bool {
	if s.fork < 0 {
		return false
	}
	bit := at*m.forks + int(s.fork)
	word, mask := &m.visited[bit/64], uint64(1)<<(bit%64)
	before := *word&mask != 0
	*word |= mask
	return before
}

// take gives the size of the character at a place if the step takes it, or else 0.
func (s *step) take(text []byte, at int) int {
	if at < len(text) && s.ascii[text[at]] {
		return 1
	}
	return s.takeWide(text, at)
}

func (s *step) takeAll(text []byte, at int) int {
	for size := s.take(text, at); size > 0; size = s.take(text, at) {
		at += size
	}
	return at
}

func (s *step) takeWide(text []byte, at int) int {
	if at < len(text) && text[at] >= utf8.RuneSelf {
		if r, size := utf8.DecodeRune(text[at:]); s.inst.MatchRune(r) {
			return size
		}
	}
	return 0
}

// run gives where the steps from pc match up to, or -1. With mustEnd at 0 or more, only that will do.
func (m *Matcher) run(pc int32, at, mustEnd int) int {
	text, base, remembers := m.text, len(m.choices), len(m.visited) > 0
	for {
		if m.work--; m.work < 0 || len(m.choices) > maxChoices {
			m.work = -1
			return -1
		}
		switch s := &m.steps[pc]; s.op {
		case opChar:
			if size := s.take(text, at); size > 0 {
				if pc, at = s.next, at+size; s.until != nil && !remembers {
					at = m.passOver(s, at)
				}
				continue
			}
		case opLoop:
			if !remembers || !m.seen(s, at) {
				pc, at = s.other, m.repeat(s, at, remembers)
				continue
			}
		case opFork:
			if !remembers || !m.seen(s, at) {
				pc, m.choices = s.next, append(m.choices, choice{s.other, int32(at), int32(at)})
				continue
			}
		case opSave:
			m.choices = append(m.choices, choice{-s.arg, int32(m.saved[s.arg]), 0})
			pc, m.saved[s.arg] = s.next, at
			continue
		case opJump:
			pc = s.next
			continue
		case opPlace:
			if m.holds(syntax.EmptyOp(s.arg), at) {
				pc = s.next
				continue
			}
		case opAccept:
			if mustEnd < 0 || at == mustEnd {
				return at
			}
		case opAhead, opBehind, opAtomic, opReference:
			if end := m.within(s, at); end >= 0 {
				pc, at = s.other, end
				continue
			}
		}
		if pc > m.failedStep && m.steps[pc].op != opLoop && m.steps[pc].op != opFork {
			m.failedStep, m.failedAt = pc, at
			if pc == m.halt {
				return at
			}
		}
		if pc, at = m.back(base); pc < 0 {
			return -1
		}
	}
}

// repeat takes all the characters that it can, and leaves the choice of fewer.
func (m *Matcher) repeat(s *step, start int, remembers bool) int {
	text, ascii, at := m.text, s.ascii, start
	for {
		for !remembers && at < len(text) && ascii[text[at]] {
			at++
		}
		size := s.take(text, at)
		if size == 0 || remembers && m.seen(s, at+size) {
			break
		}
		at += size
	}
	if m.work -= at - start; at > start {
		m.choices = append(m.choices, choice{s.other, int32(m.before(at, start)), int32(start)})
	}
	return at
}

// passOver lets a lazy repeat take the characters at which it cannot end.
func (m *Matcher) passOver(s *step, start int) int {
	text, at := m.text, start
	for at < len(text) && s.ascii[text[at]] && !s.until[text[at]] {
		at++
	}
	m.work -= at - start
	return at
}

// before is where the character that ends at a place starts.
func (m *Matcher) before(at, least int) int {
	if m.text[at-1] < utf8.RuneSelf {
		return at - 1
	}
	_, size := utf8.DecodeLastRune(m.text[least:at])
	return at - size
}

// back returns to the last choice above base, or gives a negative step.
func (m *Matcher) back(base int) (pc int32, at int) {
	for top := len(m.choices) - 1; top >= base; top-- {
		c := m.choices[top]
		if c.step < 0 {
			m.saved[-c.step] = int(c.at)
			continue
		}
		for first := m.steps[c.step].first; c.at > c.least && first != nil && !first[m.text[c.at]]; {
			c.at = int32(m.before(int(c.at), int(c.least)))
		}
		if m.choices = m.choices[:top]; c.at > c.least {
			m.choices = append(m.choices, choice{c.step, int32(m.before(int(c.at), int(c.least))), c.least})
		}
		return c.step, int(c.at)
	}
	m.choices = m.choices[:base]
	return -1, 0
}

func (m *Matcher) holds(wanted syntax.EmptyOp, at int) bool {
	if wanted == syntax.EmptyEndText { // in Java, also before a last line end
		rest := m.text[at:]
		return len(rest) == 0 || string(rest) == "\n" || string(rest) == "\r\n"
	}
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(m.text[at-1])
	}
	if at < len(m.text) {
		after = rune(m.text[at])
	}
	return wanted&^syntax.EmptyOpContext(before, after) == 0
}

// within runs a part that is never backtracked into, and gives where to go on, or -1.
func (m *Matcher) within(s *step, at int) int {
	base, end := len(m.choices), -1
	switch s.op {
	case opReference:
		start, stop := m.saved[s.arg], m.saved[s.arg+1]
		if start < 0 || stop < start {
			return -1
		}
		if m.work -= (stop - start) / 8; !bytes.HasPrefix(m.text[at:], m.text[start:stop]) {
			return -1
		}
		return at + stop - start
	case opBehind:
		for start, left := at, s.arg; m.work >= 0; start, left = m.before(start, 0), left-1 {
			if end = m.run(s.next, start, at); end >= 0 || start == 0 || left == 0 {
				break
			}
		}
	default:
		end = m.run(s.next, at, -1)
	}
	m.choices = m.choices[:base+len(slices.DeleteFunc(m.choices[base:], func(c choice) bool { return c.step >= 0 }))]
	switch {
	case s.op == opAtomic:
		return end
	case (end >= 0) != s.negated:
		return at
	}
	return -1
}
