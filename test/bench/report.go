package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"weblog-agent/test/services"
)

// report collects the rows of Markdown tables.
type report struct{ speed, conversions, formats, calls, sources, growth, trickles, interceptors, footprint []string }

func (r *report) addRace(job string, race race, lines int, ours, theirs services.Cost) {
	figures := func(program string, c services.Cost) string {
		return fmt.Sprintf("| %s | %s | %s |", job, program, speed(lines, c))
	}
	wall, cpu := theirs.Wall.Seconds()/ours.Wall.Seconds(), theirs.CPU.Seconds()/ours.CPU.Seconds()
	memory := race.load.memoryTarget()
	targets, verdicts := fmt.Sprintf("under %g MB", memory), "memory "+verdict(megabytes(ours) < memory)
	if race.cpu > 0 {
		targets, verdicts = fmt.Sprintf("%gx, %s", race.cpu, targets), fmt.Sprintf("CPU %s, %s", verdict(cpu >= race.cpu), verdicts)
	}
	if race.wall > 0 {
		targets, verdicts = fmt.Sprintf("%gx, %s", race.wall, targets), fmt.Sprintf("wall %s, %s", verdict(wall >= race.wall), verdicts)
	}
	r.speed = append(r.speed,
		figures(race.yardstick.name, theirs)+" | | |",
		figures("weblog-agent", ours)+fmt.Sprintf(" %.2fx wall, %.2fx CPU | %s | %s |", wall, cpu, targets, verdicts))
}

// addCalls works out the mean wait from the rate, as every sender is always in a call.
func (r *report) addCalls(job, program string, senders, calls int, c services.Cost, fsync time.Duration) {
	rate := float64(calls) / c.Wall.Seconds()
	r.calls = append(r.calls, fmt.Sprintf("| %s | %s | %.0f | %.2f | %.2f | %.0f | %.0f |",
		job, program, rate, 1000*float64(senders)/rate, 1000*fsync.Seconds(), float64(calls)/c.CPU.Seconds(), megabytes(c)))
}

func (r *report) addSource(job string, events int, c services.Cost) {
	r.sources = append(r.sources, fmt.Sprintf("| %s | %s |", job, speed(events, c)))
}

// growthTarget is the most CPU time that ten times the input may take, as a multiple. It allows for noise.
const growthTarget = 13

// addGrowth has the costs of an input of some size, and of ten times that.
func (r *report) addGrowth(job, what string, size int, costs [2]services.Cost, memoryTarget float64) {
	figures := func(size int, c services.Cost) string {
		return fmt.Sprintf("%s | %d | %.0f", humanize.Comma(int64(float64(size)/c.Wall.Seconds())), c.CPU.Milliseconds(), megabytes(c))
	}
	growth := costs[1].CPU.Seconds() / costs[0].CPU.Seconds()
	r.growth = append(r.growth, fmt.Sprintf("| %s | %s | %s | %s | %s | %.1fx | under %dx, %g MB | CPU %s, memory %s |",
		job, what, humanize.Comma(int64(size)), figures(size, costs[0]), figures(10*size, costs[1]),
		growth, growthTarget, memoryTarget, verdict(growth < growthTarget), verdict(megabytes(costs[1]) < memoryTarget)))
}

func speed(events int, c services.Cost) string {
	k := float64(events) / 1000
	return fmt.Sprintf("%.0f | %.0f | %.0f", k/c.Wall.Seconds(), k/c.CPU.Seconds(), megabytes(c))
}

func (r *report) addMemory(job, what string, l load, c services.Cost) {
	r.addFootprint(job, "peak RSS, "+what, megabytes(c), l.memoryTarget(), " MB")
}

func (r *report) addFootprint(job, what string, got, limit float64, unit string) {
	r.footprint = append(r.footprint,
		fmt.Sprintf("| %s | %s | %.2f%s | under %g%s | %s |", job, what, got, unit, limit, unit, verdict(got < limit)))
}

func (r report) String() string {
	return table("| Job | Program | k events/s | k events/CPU-s | Peak RSS MB | Ratio | Target | Result |\n|---|---|--:|--:|--:|---|---|---|", r.speed) +
		table("| Job | Program | k events/s | k events/CPU-s | Peak RSS MB | Files MB | weblog-agent against it | Target | Result |\n|---|---|--:|--:|--:|--:|---|---|---|", r.conversions) +
		table("| Sink, format, codec | k events/s | k events/CPU-s | Peak RSS MB | verify, k events/s |\n|---|--:|--:|--:|--:|", r.formats) +
		table("| Job | Program | Calls/s | Mean wait ms | One write and fsync ms | Calls/CPU-s | Peak RSS MB |\n|---|---|--:|--:|--:|--:|--:|", r.calls) +
		table("| Job of weblog-agent alone | k events/s | k events/CPU-s | Peak RSS MB |\n|---|--:|--:|--:|", r.sources) +
		table("| Job | Input | Size | For each second | CPU ms | MB | At ten times: for each second | CPU ms | MB | CPU growth | Target | Result |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|---|---|", r.growth) +
		table("| Trickle, lines/s | CPU µs/event | % of a core | Peak RSS MB | Median ms until visible | Longest ms |\n|--:|--:|--:|--:|--:|--:|", r.trickles) +
		table("| Interceptor | Usual lines: CPU µs/event | MB | 10 KB lines: CPU µs/event | MB |\n|---|--:|--:|--:|--:|", r.interceptors) +
		table("| Job | Footprint of weblog-agent | Measured | Target | Result |\n|---|---|--:|---|---|", r.footprint)
}

func table(header string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n" + header + "\n" + strings.Join(rows, "\n") + "\n"
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func percentMore(a, b time.Duration) float64 { return 100 * (a.Seconds()/b.Seconds() - 1) }

func megabytes(c services.Cost) float64 { return float64(c.PeakRSS) / 1e6 }
