package conf

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"weblog-agent/conf/flume"
	"weblog-agent/internal/component"
	"weblog-agent/internal/service"
)

var dataDirLine = regexp.MustCompile(`(?m)^[ \t]*data_dir\b.*`)

// DataDir finds a config's data_dir and looks at nothing else, so a mistake or an unset secret elsewhere does not matter.
func DataDir(path string, flags component.FlumeFlags) (string, error) {
	files, err := Files(path)
	if err != nil {
		return "", err
	}
	var env component.Env
	if env.ConfigDir, err = configDir(path); err != nil {
		return "", err
	}
	for _, name := range files {
		text, err := readText(name)
		if err != nil {
			return "", err
		}
		if flume.Is(name, text) {
			return flume.Translate(name, text, flags).DataDir()
		}
		if dir, err := dataDirIn(text, name, env); dir != "" || err != nil {
			return resolveDataDir(dir, path, env), err
		}
	}
	return resolveDataDir("", path, env), nil
}

func resolveDataDir(dir, config string, env component.Env) string {
	if dir != "" {
		return env.Path(dir)
	}
	name := filepath.Base(asFile(config))
	return service.MoveToState(env.Path(strings.TrimSuffix(name, filepath.Ext(name)) + ".data"))
}

func dataDirIn(text []byte, path string, env component.Env) (string, error) {
	file, diagnostics := Parse(text, path)
	if diagnostics.HasErrors() { // the parser may have skipped the setting, so it gets that line alone
		file, diagnostics = Parse(append(dataDirLine.Find(text), '\n'), path)
	}
	if !diagnostics.HasErrors() {
		attr := file.Body.(*hclsyntax.Body).Attributes["data_dir"]
		if attr == nil {
			return "", nil
		}
		var value cty.Value
		if value, diagnostics = attr.Expr.Value(functions(env)); !diagnostics.HasErrors() {
			if value.Type() != cty.String || value.IsNull() {
				return "", fmt.Errorf("%s: data_dir must be text in double quotes", path)
			}
			return strings.TrimSuffix(value.AsString(), "\n"), nil
		}
	}
	return "", fmt.Errorf("%s: data_dir: %s", path, strings.TrimSuffix(explain(diagnostics[0], string(dataDirLine.Find(text))), "."))
}
