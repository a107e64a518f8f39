package main

import (
	"fmt"
	"html"
	"strings"
	"time"
)

// The chart's measures, in pixels.
const (
	chartWidth = 720
	labelWidth = 110
	longestBar = 440
	barHeight  = 16
	margin     = 16
)

// chart draws each shape's times as bars. Each shape has its own scale, since sizes differ tenfold.
func chart(races []race) string {
	var body strings.Builder
	y := 3 * margin
	for _, r := range races {
		var slowest time.Duration
		for _, each := range r.results {
			slowest = max(slowest, each.wall)
		}
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y+barHeight-4, html.EscapeString(r.shape))
		for i, each := range r.results {
			colour, length := "#b6bec7", int(longestBar*each.wall/slowest)
			if i == 0 {
				colour = "#1769aa"
			}
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%.2f s, %s</text>`+"\n",
				labelWidth, y, length, barHeight-2, colour, labelWidth+length+6, y+barHeight-4, each.wall.Seconds(), html.EscapeString(each.program))
			y += barHeight
		}
		y += margin
	}
	const title = "Seconds to load one file (shorter is better; each shape has its own scale)"
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" role="img" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%[4]d" y="%[5]d" font-size="14">%[3]s</text>
%[6]s</svg>
`, chartWidth, y, title, margin, margin+10, body.String())
}
