package views

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentence gives text a capital letter.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Short cuts the middle out of an address or a hash.
func Short(hex string) string {
	if len(hex) <= 14 {
		return hex
	}
	return hex[:6] + "…" + hex[len(hex)-4:]
}

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")

// Words turns an identifier such as "check_failed" into "Check failed".
func Words(identifier string) string {
	return Sentence(wordBreaks.Replace(identifier))
}
