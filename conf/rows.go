package conf

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/where"
)

var (
	columnText = regexp.MustCompile("(?i)^\\s*(?:(\\w+)\\(\\s*" + columnName + "\\s*\\)|" + columnName + `)(?:\s+as\s+` + columnName + `)?\s*$`)
	columnName = "(`[^`]+`|[^\\s,()`*]+)"
)

// chooseRows reads a sink's where and columns.
func (l *loader) chooseRows(b block, s *Sink, schema event.Schema) {
	var err error
	if b.Attributes["where"] != nil {
		if s.Condition, err = where.Compile(s.Where, schema); err != nil {
			l.reportBuild(b, &setting.Error{Name: "where", Err: err})
		}
	}
	s.Output = schema.Output()
	if b.Attributes["columns"] != nil {
		s.Output, err = chooseColumns(s.Columns, schema)
		l.reportBuild(b, err)
	}
}

// chooseColumns turns the setting columns into a sink's output.
func chooseColumns(texts []string, schema event.Schema) (event.Output, error) {
	if len(texts) == 0 {
		return schema.Output(), setting.Errorf("columns", "is empty, so the sink would write nothing. Leave it out to write every field")
	}
	output := event.Output{Chosen: true}
	var errs []error
	for _, text := range texts {
		c, err := parseColumn(text, schema)
		// Hive and SQL do not tell Path from path.
		if err == nil && slices.ContainsFunc(output.Columns, func(other event.Choice) bool { return strings.EqualFold(other.Name, c.Name) }) {
			err = fmt.Errorf(`two columns are named %q. Rename one, as in "%s as other"`, c.Name, c.From)
		}
		output.Columns = append(output.Columns, c)
		if err != nil {
			errs = append(errs, &setting.Error{Name: "columns", Err: err})
		}
	}
	return output, errors.Join(errs...)
}

func parseColumn(text string, schema event.Schema) (event.Choice, error) {
	match := columnText.FindStringSubmatch(text)
	if match == nil {
		return event.Choice{}, fmt.Errorf(`%q is not a column. Write each by itself, as in ["status", "client_ip as ip", "int(port)"]`, text)
	}
	from := strings.Trim(match[2]+match[3], "`")
	f, _ := schema.Find(from)
	c := event.Choice{From: from, Name: cmp.Or(strings.Trim(match[4], "`"), from), Type: f.Type}
	if match[1] != "" {
		var err error
		if c.Type, err = setting.ParseType(match[1]); err != nil {
			return c, err
		}
		if !event.Converts(f.Type, c.Type) {
			return c, fmt.Errorf("%s has the type %s, which cannot become %s", from, f.Type, c.Type)
		}
	}
	return c, setting.CheckField(from, schema.Names())
}
