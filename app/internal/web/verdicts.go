package web

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/views"
)

// VerdictField is the jobs.Kind.Verdict of a kind whose report has a "verdict".
func VerdictField(report []byte) (string, error) {
	var head struct {
		Verdict string `json:"verdict"`
	}
	err := json.Unmarshal(report, &head)
	return head.Verdict, err
}

// View is the entry as any visitor sees it.
func (l Listed) View() views.Run {
	return views.Run{Kind: l.Kind, ID: path.Base(l.Path), Title: l.Title, Public: true, Curated: true}
}

// Numbers gathers the form's fields prefix+name into a JSON object, leaving out the empty ones.
// What is not a whole number stays text, for the object's reader to refuse in its own words.
func Numbers(form url.Values, prefix string, names ...string) jsontext.Value {
	members := map[string]any{}
	for _, name := range names {
		typed := strings.TrimSpace(form.Get(prefix + name))
		if n, err := strconv.ParseInt(typed, 10, 64); err == nil {
			members[name] = n
		} else if typed != "" {
			members[name] = typed
		}
	}
	// Numbers and text always marshal once broken UTF-8 is allowed.
	object, _ := json.Marshal(members, jsontext.AllowInvalidUTF8(true))
	return object
}
