package main

import (
	"context"

	"weblog-agent/test/services"
)

// pastedFormats gives the parse job's load to the built-in scanner, and to the same format as each server spells it.
func pastedFormats(ctx context.Context, b *bench, name string) error {
	const allowance = 1.2
	t, err := b.newTrial(ctx, load{json: true}, b.lines, 1)
	if err != nil {
		return err
	}
	var builtIn services.Cost
	for _, f := range []struct{ name, text string }{
		{"built-in", ""},
		{"LogFormat", `%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"`},
		{"log_format", `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`},
	} {
		t.logFormat = f.text
		cost, err := best(ctx, name+" "+f.name, b.weblogAgent(), t, b.runs)
		if err != nil {
			return err
		}
		b.report.addSource(name+": "+f.name, t.log.Lines, cost)
		if f.text == "" {
			builtIn = cost
		} else {
			b.report.addFootprint(name, "CPU time of a "+f.name+" over the built-in's", cost.CPU.Seconds()/builtIn.CPU.Seconds(), allowance, "x")
		}
	}
	return nil
}
