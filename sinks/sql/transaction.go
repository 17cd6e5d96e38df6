package sql

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
)

// receiptsTable has a row for each sink, which every transaction of that sink changes. So after a crash the database can say whether one took effect.
const receiptsTable = "weblog_agent_receipts"

// state is the sink's part of a checkpoint.
type state struct {
	ID string `json:"id"`
	receipt
}

type receipt struct {
	Rows  int64  `json:"rows"`  // written in all transactions so far
	Token string `json:"token"` // tells it from the same number of a copied data_dir
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

// receipts is the table of those, beside t.
func (t *table) receipts() *table {
	return &table{dialect: t.dialect, schema: t.schema, name: receiptsTable, columns: []column{
		{format.Column{Name: "id"}, t.nameType},
		{format.Column{Name: "table_name"}, t.nameType},
		{format.Column{Name: "rows_written", Type: event.Int}, t.types[event.Int]},
		{format.Column{Name: "token"}, t.nameType},
	}}
}

// lockStatement makes a row of receipts if need be. Unlike a query, it also waits for one that is not committed yet.
func (t *table) lockStatement(id, name string) string {
	return fmt.Sprintf("INSERT INTO %s (id, table_name, rows_written, token) VALUES (%s, %s, 0, '') %s table_name = %s",
		t.receipts().quoted(), id, name, t.onConflict("id"), fmt.Sprintf(t.offered, "table_name"))
}

// lastReceipt holds a row of receipts until the transaction ends. It waits for any other that has it, such as that of a killed process.
func (s *sink) lastReceipt(ctx context.Context, id string) (last receipt, err error) {
	if _, err := s.conn.query(ctx, s.table.lockStatement(s.param(1), s.param(2)), id, s.table.name); err != nil {
		return last, err
	}
	found, err := s.conn.query(ctx, fmt.Sprintf("SELECT rows_written, token FROM %s WHERE id = %s%s", s.table.receipts().quoted(), s.param(1), s.forUpdate), id)
	if err != nil || len(found) != 1 {
		return last, cmp.Or(err, errors.New("the login cannot see its row in "+receiptsTable))
	}
	last.Token = found[0][1]
	last.Rows, err = strconv.ParseInt(found[0][0], 10, 64)
	return last, err
}

// call bounds some work. After a failure it ends the session, so that no other writer waits for our next try.
func (s *sink) call(ctx context.Context, work func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := work(limited)
	if err == nil {
		return nil
	}
	if s.disconnect(); limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer within %s", callLimit)
	}
	return fmt.Errorf("%s: %w", s.Destination(), err)
}

func (s *sink) disconnect() {
	if s.conn != nil {
		s.conn.close()
	}
	s.conn, s.writing, s.pending, s.written = nil, false, false, 0
}

// connect begins a new session, and sees to the tables.
func (s *sink) connect(ctx context.Context) (err error) {
	s.disconnect()
	if s.conn, err = s.dial(ctx); err != nil {
		return err
	}
	if _, err := s.table.receipts().ensure(ctx, s.conn, func(string) {}); err != nil {
		return fmt.Errorf("%s: %w", receiptsTable, err)
	}
	s.layout, err = s.table.ensure(ctx, s.conn, func(statement string) { s.status.Log.Info(fmt.Sprintf("%s: ran %s", s.place, statement)) })
	return err
}

// ask gives a sink's last receipt from a new session, whose end leaves no trace of the question.
func (s *sink) ask(ctx context.Context, id string) (last receipt, err error) {
	err = s.call(ctx, func(ctx context.Context) error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		if err := s.conn.begin(ctx); err != nil {
			return err
		}
		if last, err = s.lastReceipt(ctx, id); err != nil {
			return err
		}
		_, err := s.conn.query(ctx, "ROLLBACK")
		return err
	})
	return last, err
}

// Committed implements component.Transactor.
func (s *sink) Committed(ctx context.Context, prepared []byte) (bool, error) {
	var st state
	if err := json.Unmarshal(prepared, &st); err != nil {
		return false, err
	}
	last, err := s.ask(ctx, st.ID)
	return err == nil && last == st.receipt, err
}

// Open implements component.Sink. A new id is used only after the checkpoint that follows has stored it.
func (s *sink) Open(ctx context.Context, _ string, saved []byte) error {
	if s.state = (state{ID: randomName()}); saved != nil {
		if err := json.Unmarshal(saved, &s.state); err != nil {
			return err
		}
	}
	last, err := s.ask(ctx, s.state.ID)
	if err == nil {
		err = s.call(ctx, s.checkGrouping)
	}
	switch {
	case err != nil || last == s.state.receipt:
		return err
	case last.Rows < s.state.Rows:
		s.status.Warnf("restored", "%s lacks the last %d rows that this sink wrote: the database was restored, or is another one. "+
			"The sink goes on; those rows are lost unless their logs are read again", s.Destination(), s.state.Rows-last.Rows)
	default:
		s.status.Warnf("copied", "another process has written to %s as this sink, so data_dir is a copy or was restored. "+
			"The sink goes on under a new id; events that both had are written twice", s.Destination())
	}
	s.state = state{ID: randomName()}
	return nil
}

// begin opens the transaction, unless it is open.
func (s *sink) begin(ctx context.Context) error {
	if s.writing {
		return nil
	}
	if s.conn == nil || !s.conn.alive(ctx) { // a server or a firewall may end an idle session
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	if err := s.conn.begin(ctx); err != nil {
		return err
	}
	if s.writing = true; s.table.groups == nil {
		return nil
	}
	return s.takeTurn(ctx)
}

// Prepare implements component.Sink. The receipt is locked before a checkpoint names it, so Committed cannot overtake the commit.
func (s *sink) Prepare(ctx context.Context, _ bool) ([]byte, error) {
	if s.writing && !s.pending {
		if err := s.call(ctx, s.sign); err != nil {
			return nil, err
		}
	}
	return json.Marshal(s.state)
}

func (s *sink) sign(ctx context.Context) error {
	last, err := s.lastReceipt(ctx, s.state.ID)
	if err != nil {
		return err
	}
	if last != s.state.receipt {
		return errors.New("the sink's receipt there is not the last that it wrote")
	}
	s.state.receipt, s.pending = receipt{last.Rows + s.written, randomName()}, true
	return s.writeReceipt(ctx, s.state.ID, s.state.receipt)
}

func (s *sink) writeReceipt(ctx context.Context, id string, r receipt) error {
	_, err := s.conn.query(ctx, fmt.Sprintf("UPDATE %s SET rows_written = %s, token = %s WHERE id = %s", s.table.receipts().quoted(), s.param(1), s.param(2), s.param(3)),
		strconv.FormatInt(r.Rows, 10), r.Token, id)
	return err
}

// Pending implements component.Transactor.
func (s *sink) Pending() bool { return s.pending }

// Publish implements component.Sink. After an error the outcome is unknown, and Committed finds it out.
func (s *sink) Publish(ctx context.Context) error {
	if !s.pending {
		return nil
	}
	s.writing, s.pending, s.written = false, false, 0
	return s.call(ctx, s.conn.commit)
}

// Close rolls back what is not committed.
func (s *sink) Close() error {
	s.disconnect()
	return nil
}
