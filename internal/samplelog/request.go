package samplelog

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Request holds the fields of one line. A zero User, Bytes or Referer is logged as a dash.
type Request struct {
	Time      time.Time
	ClientIP  netip.Addr
	User      string
	Method    string
	URL       string
	Protocol  string
	Status    int
	Bytes     int
	Referer   string
	UserAgent string
}

// Request returns the fields of line i.
func (o Options) Request(i int) Request {
	var d dice
	d.Seed(o.Seed, uint64(i))
	page := pick(&d, pages)
	// Lines are spread evenly, unless there is a story.
	after, overloaded := time.Duration(int64(o.Span/time.Second)*int64(i)/int64(o.Lines))*time.Second, false
	if o.Story {
		after, overloaded = o.inStory(i)
		page = pages[min(d.roll(len(pages)), d.roll(len(pages)))]
	}
	head, tail, _ := strings.Cut(page.url, "#")
	r := Request{
		Time:     o.time(after, &d),
		Method:   page.method,
		URL:      head + marker + strconv.Itoa(i) + tail + o.padding(i),
		Protocol: pick(&d, protocols),
		Status:   pick(&d, page.statuses),
		Referer:  pick(&d, referers),
	}
	if overloaded && d.roll(4) == 0 {
		r.Status, page.size = 503, 200
	}
	if r.Method != "HEAD" && r.Status != 204 && r.Status != 304 {
		r.Bytes = page.size/2 + d.roll(page.size)
	}

	if o.Varied {
		r.ClientIP, r.UserAgent = o.visit(i, &d)
		return r
	}
	// A visitor keeps one address and one browser, and a few visitors make
	// most of the requests, so that counts by client have a top to show.
	visitor := d.roll(1 + d.roll(1+d.roll(visitors)))
	d.Seed(^o.Seed, uint64(visitor))
	r.ClientIP = address(&d)
	r.UserAgent = pick(&d, userAgents)
	if o.Story && d.roll(3) > 0 {
		r.UserAgent = userAgents[pick(&d, commonAgents)]
	}
	if d.roll(20) == 0 {
		r.User = "user" + strconv.Itoa(visitor)
	}
	return r
}

// time moves each line back by up to two seconds:
// servers log a request when it ends, under the time when it began.
func (o Options) time(after time.Duration, d *dice) time.Time {
	second := max(0, int64(after/time.Second)-int64(d.roll(3)))
	return o.Start.Truncate(time.Second).Add(time.Duration(second) * time.Second)
}

// padding has dice of its own, so that the rest of the line is as it would be without.
func (o Options) padding(i int) string {
	if o.Padding == 0 {
		return ""
	}
	var d dice
	d.Seed(o.Seed+1, uint64(i))
	text := make([]byte, 0, o.Padding+64)
	for len(text) < o.Padding {
		text = strconv.AppendInt(appendAll(text, "&", pick(&d, parameters), "="), int64(d.roll(1<<30)), 36)
	}
	return string(text[:o.Padding])
}

// address draws from the ranges reserved for documentation (RFC 5737, RFC 3849).
func address(d *dice) netip.Addr {
	if d.roll(8) == 0 {
		a := [16]byte{0x20, 0x01, 0x0d, 0xb8}
		for _, i := range [...]int{4, 5, 7, 14, 15} {
			a[i] = byte(d.roll(256))
		}
		return netip.AddrFrom16(a)
	}
	a := pick(d, networks)
	a[3] = byte(1 + d.roll(254))
	return netip.AddrFrom4(a)
}

// Append appends r in the combined format, without a newline.
func (r Request) Append(dst []byte) []byte {
	dst = r.ClientIP.AppendTo(dst)
	dst = appendAll(dst, " - ", cmp.Or(r.User, "-"), " [")
	dst = r.Time.AppendFormat(dst, "02/Jan/2006:15:04:05 -0700")
	dst = appendAll(dst, `] "`, r.Method, " ", r.URL, " ", r.Protocol, `" `)
	dst = append(strconv.AppendInt(dst, int64(r.Status), 10), ' ')
	if r.Bytes == 0 {
		dst = append(dst, '-')
	} else {
		dst = strconv.AppendInt(dst, int64(r.Bytes), 10)
	}
	return appendAll(dst, ` "`, cmp.Or(r.Referer, "-"), `" "`, r.UserAgent, `"`)
}

func appendAll(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

// dice is a bare PCG, which unlike rand.Rand costs no allocation to seed for each line.
type dice struct{ rand.PCG }

func (d *dice) roll(n int) int { return int(d.Uint64() % uint64(n)) }

func pick[T any](d *dice, from []T) T { return from[d.roll(len(from))] }
