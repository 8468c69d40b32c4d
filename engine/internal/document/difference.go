package document

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Difference names the first place where a stored document and a recomputed one disagree,
// or returns "" when they agree. Members whose name is in prose are passed over, so that
// a later release can reword them.
func Difference(stored, recomputed []byte, prose ...string) (string, error) {
	var a, b any
	if err := json.Unmarshal(stored, &a); err != nil {
		return "", err
	}
	if err := json.Unmarshal(recomputed, &b); err != nil {
		return "", err
	}
	return strings.TrimPrefix(difference(a, b, "", prose), "."), nil
}

func difference(stored, recomputed any, path string, prose []string) string {
	switch a := stored.(type) {
	case map[string]any:
		if b, ok := recomputed.(map[string]any); ok {
			names := maps.Clone(a)
			maps.Copy(names, b)
			for _, name := range slices.Sorted(maps.Keys(names)) {
				if slices.Contains(prose, name) {
					continue
				}
				if found := difference(a[name], b[name], path+"."+name, prose); found != "" {
					return found
				}
			}
			return ""
		}
	case []any:
		if b, ok := recomputed.([]any); ok {
			for i := range min(len(a), len(b)) {
				if found := difference(a[i], b[i], fmt.Sprintf("%s[%d]", path, i), prose); found != "" {
					return found
				}
			}
			if len(a) != len(b) {
				return fmt.Sprintf("%s: %d entries stored, %d recomputed", path, len(a), len(b))
			}
			return ""
		}
	}
	if reflect.DeepEqual(stored, recomputed) {
		return ""
	}
	return fmt.Sprintf("%s: stored %s, recomputed %s", path, excerpt(stored), excerpt(recomputed))
}

func excerpt(v any) string {
	// v came out of Unmarshal, so it marshals.
	text, _ := json.Marshal(v, json.Deterministic(true))
	return fmt.Sprintf("%.100s", text)
}
