package document

import (
	"strings"
	"testing"
)

func TestACostlyDocumentIsRefusedInFewWords(t *testing.T) {
	zeros := func(count int) []byte { return []byte("[" + strings.Repeat("0,", count-1) + "0]") }
	for count, want := range map[int]string{10_000: "must be an object", 10_001: "no list may have more", 1 << 20: "more than a million"} {
		var items []struct{}
		if problems := Decode(zeros(count), &items); len(problems) > 100 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%d items gave %d problems: %.100v", count, len(problems), problems)
		}
	}
}
