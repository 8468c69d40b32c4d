package cli

import (
	"runtime"
	"runtime/debug"
)

type versionCommand struct {
	JSON bool `name:"json" help:"Print one JSON document."`
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func (v versionCommand) Run(c *console) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if v.JSON {
		return c.json(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform})
	}
	c.printf("assay %s (%s, %s)\n", version(), runtime.Version(), platform)
	return nil
}
