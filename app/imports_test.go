package app_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"assay/engine/enginetest"
)

func TestImportsRunOneWay(t *testing.T) {
	mayImport := map[string][]string{
		"app":         {"views", "jobs", "casestudies", "engine", "static"},
		"views":       {"engine"},
		"jobs":        {"engine", "migrations"},
		"casestudies": {"engine"},
		"engine":      nil,
		"static":      nil,
		"migrations":  nil,
	}
	webOrDatabase := []string{"github.com/labstack/", "github.com/jackc/", "github.com/riverqueue/", "github.com/a-h/"}

	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`, "./...")
	list.Dir = enginetest.Root()
	output, err := list.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list: %v", err)
	}
	folder := func(path string) string { return strings.Split(path, "/")[1] }
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		from := folder(paths[0])
		allowed, known := mayImport[from]
		if !known {
			t.Errorf("%s is outside the known top-level folders", paths[0])
		}
		for _, imported := range paths[1:] {
			ours := strings.HasPrefix(imported, "assay/")
			if ours && folder(imported) != from && !slices.Contains(allowed, folder(imported)) ||
				from == "engine" && slices.ContainsFunc(webOrDatabase, func(prefix string) bool { return strings.HasPrefix(imported, prefix) }) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
