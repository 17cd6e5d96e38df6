package anonymize

import (
	"bytes"
	"net/netip"
	"slices"

	"weblog-agent/internal/event"
	"weblog-agent/internal/redact"
)

const (
	clientField = "client_ip"
	hostField   = "remote_host" // the client's name, in a log that has its address too
	agentField  = "user_agent"
)

// versionFields hold nothing else, and user_agent takes them only from where a version stands.
var versionFields = []string{"browser_version", "os_version"}

// rewriter builds a batch's data anew. The channel stores all of it, so no byte may stay that was not looked at.
type rewriter struct {
	mask   mask
	finder finder

	out    []byte
	fields []field

	// Of the event in hand.
	client netip.Addr
	inBody []finding
	edits  []edit // one for each of inBody
	found  []finding
}

// field is a column of strings.
type field struct {
	values           []event.Value
	agent, asIs      bool
	lastFrom, lastTo event.Value // a text that events share is written once
}

// edit says that text from an old offset on has moved by so much.
type edit struct{ from, shift int }

func (r *rewriter) rewrite(b *event.Batch) {
	redact.Rename(b, r.maskName)
	r.out, r.fields = r.out[:0], r.fields[:0]
	for _, c := range b.Columns {
		if c.Type == event.String && !c.Empty() {
			r.fields = append(r.fields, field{b.Edit(c.Field), c.Name == agentField, slices.Contains(versionFields, c.Name), event.Null, event.Null})
		}
	}
	clients, hosts, agents, faults := b.Column(clientField), b.Column(hostField), b.Column(agentField), b.Column(event.ParseErrorField)
	span := func(c *event.Column, row int) event.Value {
		if c.Type != event.String {
			return event.Null
		}
		return c.At(row)
	}
	for row := range b.Len() {
		if host := span(&hosts, row); host != event.Null {
			r.noteClient(b, row, b.Text(host))
		}
		r.client = netip.Addr{}
		if client := span(&clients, row); client != event.Null {
			r.noteClient(b, row, b.Text(client))
		} else if faults.At(row) != event.Null && b.Has(clientField) {
			r.noteClient(b, row, likelyClient(b.Body(row)))
		}
		r.survey(b, row, span(&agents, row))
		r.rewriteEvent(b, row)
	}
	b.Data = append(b.Data[:0], r.out...)
}

// likelyClient is the word before "- user [", if a line that did not parse starts as one of an access log does.
func likelyClient(line []byte) []byte {
	head, _, found := bytes.Cut(line, []byte(" ["))
	head, _, dashed := bytes.Cut(head, []byte(" - "))
	if !found || !dashed {
		return nil
	}
	return head[bytes.LastIndexByte(head, ' ')+1:]
}

// maskName is for JSON that has addresses as keys.
func (r *rewriter) maskName(c event.Column) string {
	r.client, r.out = netip.Addr{}, append(r.out[:0], c.Name...)
	if r.found = r.addresses(r.found, r.out, 0, 0); len(r.found) == 0 {
		return c.Name
	}
	start, end := r.write(r.out, r.found, func(edit) {}).Bounds()
	return string(r.out[start:end])
}

// noteClient sets r.client. One that is not found as an address, such as a host name, is replaced letter for letter.
func (r *rewriter) noteClient(b *event.Batch, row int, client []byte) {
	if r.found = r.finder.find(r.found, client); len(r.found) > 0 {
		r.client = r.found[0].address.Unmap()
		return
	}
	if len(client) < 3 || !bytes.ContainsAny(client[:len(client)-1], ".:") { // such as unix: or a token
		return
	}
	masked := r.mask.appendClient(nil, client)
	replace := func(v *event.Value) {
		if *v != event.Null && bytes.Contains(b.Text(*v), client) {
			*v = event.Store(b, bytes.ReplaceAll(b.Text(*v), client, masked))
		}
	}
	replace(&b.Bodies[row])
	for _, f := range r.fields {
		replace(&f.values[row])
	}
}

// survey sets r.inBody. A field that is cut out of a longer word may show an address that the body does not.
func (r *rewriter) survey(b *event.Batch, row int, agent event.Value) {
	body := b.Body(row)
	agentStart, agentEnd, _ := within(agent, b.Bodies[row])
	r.inBody = r.addresses(r.inBody, body, agentStart, agentEnd)
	for i := range r.fields {
		f := &r.fields[i]
		if start, end, inside := within(f.values[row], b.Bodies[row]); inside && (start > 0 && joins(body[start-1]) || end < len(body) && joins(body[end])) {
			r.inBody = merge(r.inBody, r.inField(f, body[start:end]), start)
		}
	}
}

func joins(c byte) bool {
	return isWord(c) || c == '.' || c == ':' || c == '%' || c == '\\' || c == '/'
}

func (r *rewriter) inField(f *field, text []byte) []finding {
	switch {
	case f.asIs:
		return nil
	case f.agent:
		r.found = r.addresses(r.found, text, 0, len(text))
	default:
		r.found = r.addresses(r.found, text, 0, 0)
	}
	return r.found
}

// addresses finds what is to be replaced in a text, of which a part may be a user agent.
func (r *rewriter) addresses(buffer []finding, text []byte, agentStart, agentEnd int) []finding {
	return slices.DeleteFunc(r.finder.find(buffer, text), func(f finding) bool {
		return f.address != r.client && (f.shape == sureVersion || f.shape == version && agentStart <= f.start && f.end <= agentEnd)
	})
}

// rewriteEvent writes the body. Fields that were parts of it stay so, unless they end within an address.
func (r *rewriter) rewriteEvent(b *event.Batch, row int) {
	old, base := b.Bodies[row], len(r.out)
	r.edits = r.edits[:0]
	b.Bodies[row] = r.write(b.Text(old), r.inBody, func(e edit) { r.edits = append(r.edits, e) })
	for i := range r.fields {
		f := &r.fields[i]
		v := &f.values[row]
		start, end, inside := within(*v, old)
		switch {
		case *v == event.Null:
		case inside && !r.splitsAddress(start, end):
			*v = event.Span(r.moved(start, base), r.moved(end, base))
		case *v == f.lastFrom && !f.agent: // an agent's versions are judged by each event's client
			*v = f.lastTo
		default:
			text := b.Text(*v)
			f.lastFrom, f.lastTo = *v, r.write(text, r.inField(f, text), func(edit) {})
			*v = f.lastTo
		}
	}
}

// write appends a text with its addresses replaced.
func (r *rewriter) write(text []byte, addresses []finding, note func(edit)) event.Value {
	start, done := len(r.out), 0
	for _, f := range addresses {
		r.out, done = r.mask.appendAddress(append(r.out, text[done:f.start]...), f.address), f.end
		note(edit{done, len(r.out) - done})
	}
	r.out = append(r.out, text[done:]...)
	return event.Span(start, len(r.out))
}

func (r *rewriter) splitsAddress(start, end int) bool {
	for i := range r.inBody {
		if f := &r.inBody[i]; f.start < start && start < f.end || f.start < end && end < f.end {
			return true
		}
	}
	return false
}

// moved is where an offset of the old body is now.
func (r *rewriter) moved(offset, shift int) int {
	for _, e := range r.edits {
		if e.from > offset {
			break
		}
		shift = e.shift
	}
	return offset + shift
}

// within gives the place of one span in another, if it lies there.
func within(part, whole event.Value) (start, end int, inside bool) {
	at, inside := part.Within(whole)
	if !inside {
		return 0, 0, false
	}
	start, end = part.Bounds()
	return at, at + end - start, true
}
