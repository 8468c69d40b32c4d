package wording

import (
	"strings"
	"unicode"
)

// Text makes outside text inert in one line or table cell of Markdown.
func Text(text string) string {
	var safe strings.Builder
	line := oneLine(text)
	for i, r := range line {
		rest := line[i:]
		switch {
		case r == '@':
			// A backslash does not stop GitHub from notifying whoever is mentioned.
			safe.WriteString("@\u200b")
		case strings.ContainsRune("\\`*_[]<>|~#&", r), strings.HasPrefix(rest, "://"), r == '.' && strings.HasSuffix(strings.ToLower(line[:i]), "www"):
			safe.WriteString(`\` + string(r))
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Code sets outside text as a code span, which it cannot end. It is not for table cells.
func Code(text string) string {
	line := oneLine(text)
	if !strings.Contains(line, "`") {
		return "`" + line + "`"
	}
	fence := "``"
	for strings.Contains(line, fence) {
		fence += "`"
	}
	return fence + " " + line + " " + fence
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
