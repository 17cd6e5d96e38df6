package packaging_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
)

func TestEveryLossRaisesTheAlert(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip(err)
	}
	if out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", "testdata/losses.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// An example in /etc/weblog-agent runs as the service's user, even when httpd starts it as root.
func TestTheServiceMayWriteEachExamplesState(t *testing.T) {
	examples, err := filepath.Glob("../conf/examples/*.hcl")
	if err != nil || len(examples) == 0 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	for _, name := range examples {
		dir, err := conf.DataDir(name, component.FlumeFlags{})
		isDefault := filepath.Ext(dir) == ".data"
		if err != nil || !isDefault && !strings.HasPrefix(dir+"/", "/var/lib/weblog-agent/") {
			t.Errorf("%s has data_dir %s: %v", name, dir, err)
		}
	}
}
