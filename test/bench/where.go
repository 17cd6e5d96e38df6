package main

import "context"

// whereCost runs the parse job with and without a where. It keeps every line, so it saves none of the writing.
func whereCost(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{json: true}, b.lines, 1)
	if err != nil {
		return err
	}
	choosy := b.agentOn(agentConfig(t, t.path(), set("where", "status < 600 and method != 'TRACE'")))
	choosy.name += " with where"
	with, without, err := b.both(ctx, name, t, choosy, b.weblogAgent())
	if err == nil {
		b.report.addFootprint(name, "CPU that a simple where adds to the parse job", percentMore(with.CPU, without.CPU), 10, "%")
	}
	return err
}
