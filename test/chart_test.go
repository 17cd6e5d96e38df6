package test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

var updateChart = flag.Bool("update", false, "draw docs/performance.svg again")

// TestChart keeps the chart in step with the table that it is drawn from.
func TestChart(t *testing.T) {
	t.Parallel()
	const chart = "../docs/performance.svg"
	page, err := os.ReadFile("../docs/performance.md")
	must(t, err)
	want := drawRatios(readRatios(t, string(page)))
	if *updateChart {
		must(t, os.WriteFile(chart, want, 0o644))
	}
	if got, _ := os.ReadFile(chart); !bytes.Equal(got, want) {
		t.Error("the chart is outdated: run go test ./test -run TestChart -update")
	}
}

type ratio struct {
	job, peer string
	wall, cpu float64
}

func readRatios(t *testing.T, page string) (ratios []ratio) {
	_, section, _ := strings.Cut(page, "## Beside other programs")
	_, rows, _ := strings.Cut(section, "--:|\n")
	rows, _, _ = strings.Cut(rows, "\n\n")
	var job string
	for row := range strings.Lines(strings.ReplaceAll(rows, "`", "")) {
		cells := strings.Split(row, "|")
		times := func(cell int) float64 {
			n, err := strconv.ParseFloat(strings.Trim(cells[cell], " x"), 64)
			must(t, err)
			return n
		}
		job = cmp.Or(strings.TrimSpace(cells[1]), job)
		ratios = append(ratios, ratio{job, strings.TrimSpace(cells[5]), times(9), times(10)})
	}
	if len(ratios) == 0 {
		t.Fatal("the page has no table of ratios")
	}
	return ratios
}

// drawRatios gives each a pair of bars, on a logarithmic scale that starts from level.
func drawRatios(ratios []ratio) []byte {
	const width, top, rowHeight, level, tenfold = 900, 56, 32, 530, 170
	const wallColor, cpuColor = "#1f5fa8", "#c9701a"
	x := func(times float64) int { return level + int(math.Round(tenfold*math.Log10(times))) }
	bottom := top + rowHeight*len(ratios)
	var svg bytes.Buffer
	draw := func(format string, values ...any) { fmt.Fprintf(&svg, format+"\n", values...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`, width, bottom+10)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="10" y="20" font-size="14">How many times the other program's events weblog-agent carries, <tspan fill=%q>in a second</tspan> and <tspan fill=%q>in a CPU-second</tspan></text>`, wallColor, cpuColor)
	for _, times := range []float64{0.3, 1, 3, 10, 30, 100} {
		draw(`<path d="M%d %dV%d" stroke="#ccc"/><text x="%[1]d" y="%[4]d" text-anchor="middle" fill="#555">%gx</text>`, x(times), top-4, bottom, top-10, times)
	}
	bar := func(y int, times float64, color string) {
		draw(`<path d="M%d %dH%d" stroke=%q stroke-width="11"/><text x="%d" y="%d" font-size="11">%gx</text>`, level, y, x(times), color, max(x(times), level)+5, y+4, times)
	}
	for i, r := range ratios {
		y := top + rowHeight*i
		draw(`<text x="10" y="%d">%s</text><text x="10" y="%d" fill="#555">beside %s</text>`, y+11, html.EscapeString(r.job), y+25, html.EscapeString(r.peer))
		bar(y+8, r.wall, wallColor)
		bar(y+20, r.cpu, cpuColor)
	}
	draw("</svg>")
	return svg.Bytes()
}
