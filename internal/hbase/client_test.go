package hbase

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	fake "weblog-agent/internal/hbase/hbasetest"
)

func start(t *testing.T) (*fake.Cluster, *Client) {
	cluster := fake.Start(t)
	c := &Client{ZooKeeper: []string{cluster.Addr}, Znode: "/hbase", Table: "t", Family: "f"}
	t.Cleanup(c.Close)
	return cluster, c
}

// rowsOf gives a row for each key, with its index as tag and value.
func rowsOf(keys ...string) *Rows {
	rows := &Rows{}
	for i, key := range keys {
		rows.Add(int64(i), []byte(key), AppendColumn(nil, "f", "q"), 7, fmt.Append(nil, i))
	}
	return rows
}

func mustPut(t *testing.T, c *Client, rows *Rows) {
	t.Helper()
	if err := c.Put(t.Context(), rows, time.Minute); err != nil || rows.Len() > 0 {
		t.Fatalf("%d rows are left: %v", rows.Len(), err)
	}
}

// failOnce fails the first row with a key.
func failOnce(key string, fault fake.Fault) func(string) fake.Fault {
	return func(k string) (f fake.Fault) {
		if k == key {
			f, fault = fault, fake.Fault{}
		}
		return f
	}
}

func TestOnlyFailedRowsAreResent(t *testing.T) {
	for whole, want := range map[bool]string{false: "map[1:1 2:2 9:1]", true: "map[1:2 2:2 9:1]"} {
		cluster, c := start(t)
		cluster.Fail(failOnce("2", fake.Fault{Class: "NotServingRegionException", Whole: whole}))
		mustPut(t, c, rowsOf("1", "9", "2"))
		if sent, _ := cluster.Sent(); fmt.Sprint(sent) != want || len(cluster.Cells()) != 3 {
			t.Errorf("sent %v, want %s; stored %v", sent, want, cluster.Cells())
		}
	}
}

func TestARetryDoesNotOvertakeALaterRowOfItsKey(t *testing.T) {
	cluster, c := start(t)
	cluster.Fail(failOnce("k", fake.Fault{Class: "RegionTooBusyException"}))
	rows := rowsOf("k", "other", "k")
	rows.Ordered = true
	mustPut(t, c, rows)
	if got := cluster.Cells()[fake.Version{Key: "k", Column: "q", Millis: 7}]; got != "2" {
		t.Errorf("the row ends with value %s", got)
	}
}

func TestARefusedRowIsFoundAmongItsNeighbours(t *testing.T) {
	cluster, c := start(t)
	cluster.Fail(func(key string) (f fake.Fault) {
		if key == "13" || key == "77" {
			f = fake.Fault{Class: "org.apache.hadoop.hbase.DoNotRetryIOException", Message: "Cell[" + strings.Repeat("k", 9000) + "] with size 9 exceeds limit of 8 bytes", Whole: true}
		}
		return f
	})
	var keys []string
	for i := range 100 {
		keys = append(keys, fmt.Sprint(i))
	}
	rows := rowsOf(keys...)
	mustPut(t, c, rows)
	if r := rows.Refused; len(r) != 2 || r[0].Tag != 13 || r[1].Tag != 77 || len(r[0].Reason) > 400 || !strings.HasSuffix(r[0].Reason, "limit of 8 bytes") || len(cluster.Cells()) != 98 {
		t.Errorf("stored %d rows, and refused %v", len(cluster.Cells()), r)
	}
}

func TestFailuresOfTheTableRefuseNoRow(t *testing.T) {
	for class, cure := range map[string]string{
		"NoSuchColumnFamilyException": "alter 't', NAME => 'f'", "AccessDeniedException": "grant 'USER', 'W', 't'",
		"DoNotRetryIOException": "DoNotRetryIOException: no", "FailedSanityCheckException": "clocks",
	} {
		cluster, c := start(t)
		cluster.Fail(func(string) fake.Fault { return fake.Fault{Class: class, Message: "no"} })
		rows := rowsOf("1")
		if err := c.Put(t.Context(), rows, 0); !strings.Contains(fmt.Sprint(err), cure) || rows.Len() != 1 || rows.Refused != nil {
			t.Errorf("%s gives %v, and refuses %v", class, err, rows.Refused)
		}
	}
}

func reply(id uint64, response ...[]byte) []byte {
	return fake.Frame(protowire.AppendBytes(protowire.AppendBytes(nil, fake.Number(1, id)), slices.Concat(response...)))
}

func stored(index uint64) []byte {
	return fake.Field(1, fake.Field(1, fake.Number(1, index), fake.Field(2)))
}

var badReplies = map[string][]byte{
	"none":             {},
	"negative length":  {0xFF, 0xFF, 0xFF, 0xFF, 0},
	"huge length":      {0x7F, 0xFF, 0xFF, 0xFF, 0},
	"huge header":      protowire.AppendVarint([]byte{0x7F, 0xFF, 0xFF, 0xFF}, 1<<30),
	"header past end":  fake.Frame(protowire.AppendVarint(nil, 1<<63)),
	"field past end":   reply(1, protowire.AppendVarint([]byte{1<<3 | 2}, 1<<62)),
	"cut short":        reply(1, stored(0))[:10],
	"another call's":   reply(2, stored(0)),
	"index past end":   reply(1, stored(1<<63)),
	"too many regions": reply(1, stored(0), stored(0)),
	"no result":        reply(1, fake.Field(1, fake.Field(1, fake.Number(1, 0)))),
	"number for rows":  reply(1, fake.Number(1, 0)),
	"empty":            reply(1),
	"HTTP":             []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
}

func TestNoBadReplyCountsAsStored(t *testing.T) {
	for name, raw := range badReplies {
		cluster, c := start(t)
		cluster.Answer(raw)
		rows := rowsOf("1")
		if err := c.Put(t.Context(), rows, 0); !strings.Contains(fmt.Sprint(err), cluster.Addr) || rows.Len() != 1 {
			t.Errorf("%s: %d rows are left: %v", name, rows.Len(), err)
		}
		cluster.Answer(nil)
		mustPut(t, c, rows)
	}
	cluster, c := start(t)
	cluster.Answer(reply(1, stored(0))) // or the cases above might all fail for one slip
	if err := c.Put(t.Context(), rowsOf("1"), 0); err != nil {
		t.Error(err)
	}
}

func TestZooKeeperThatIsNone(t *testing.T) {
	for greeting, want := range map[string]string{"HTTP/1.1 400 Bad Request\r\n": "malformed", "": "stayed silent"} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			if conn, err := l.Accept(); err == nil {
				_, _ = conn.Read(make([]byte, 100))
				if _, _ = conn.Write([]byte(greeting)); greeting == "" {
					cancel()
				}
				context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			}
		}()
		c := Client{ZooKeeper: []string{l.Addr().String()}}
		if err := c.locate(ctx); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", greeting, err)
		}
		cancel()
		_ = l.Close()
	}
}

func TestFindLeavesGaps(t *testing.T) {
	all := regions{{name: "a", start: []byte("2"), end: []byte("4")}, {name: "b", start: []byte("6")}}
	var got string
	for _, key := range []string{"1", "2", "3z", "4", "6", "z"} {
		if r := all.find([]byte(key)); r != nil {
			got += key + "=" + r.name + " "
		}
	}
	if got != "2=a 3z=a 6=b z=b " {
		t.Error(got)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(reply(1, stored(0)))
	f.Add(reply(1, fake.Field(5, fake.Field(1, fake.Field(3, []byte("regioninfo")), fake.Field(6, magic)))))
	for _, raw := range badReplies {
		f.Add(raw)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		open := func() socket { return socket{r: bufio.NewReader(bytes.NewReader(data))} }
		m := &multi{rows: []*row{{err: errUnanswered}, {region: &region{}}}}
		for _, read := range []func(*stream) error{m.read, new(metaScan).read} {
			s := open()
			_ = (&conn{socket: s, lastID: 1, reply: stream{r: s.r}}).receive(read)
		}
		_, _ = readChallenge(open())
		_, _ = parseMetaZnode(data)
	})
}
