package question

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsEveryQuestion(t *testing.T) {
	page, err := os.ReadFile("../../docs/questions.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed Decided
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllSubmatch(page, -1) {
		listed = listed.With(Key(row[1]))
	}
	if all := Decided(nil).With(Keys...); !slices.Equal(listed, all) {
		t.Errorf("the manual lists %q, and the questions are %q", listed, all)
	}
}

func TestQuestionsAreAskedTogetherAndReworded(t *testing.T) {
	if err := Join(nil, nil); err != nil {
		t.Errorf("no question gives %v", err)
	}
	first := Ask(Comment, "line 2 is secret", Set("it is a comment", "format.comment", "secret"))
	first.More = []*Question{Ask(Header, "line 1 is secret", Answer{If: "it is a row", Once: true, Settings: []Setting{{"format.header", "false"}, {"format.skip_rows", "1"}}})}
	hidden := first.Reworded(func(text string) string { return strings.ReplaceAll(text, "secret", "x") })
	const want = "line 2 is x: if it is a comment, set format.comment: x. Also, line 1 is x: if it is a row, replay it with --header=false --skip-rows 1"
	if got := Join(nil, hidden).Error(); got != want || first.Answers[0].Settings[0].Value != "secret" {
		t.Errorf("got %q from %q", got, first)
	}
}
