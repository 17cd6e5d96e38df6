package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Files lists the files of a config: the one that path names, or the .hcl files of a folder in the order of their names.
func Files(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, e := range entries {
		name := filepath.Join(path, e.Name())
		if !strings.ContainsAny(e.Name()[:1], ".#") && strings.EqualFold(filepath.Ext(name), ".hcl") && !isFolder(name) {
			files = append(files, name)
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("the folder %s has no .hcl file", path)
	}
	return files, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// asFile is the file that a config counts as, for relative paths and the default data_dir. So
// agent.hcl keeps its state when other files join it and their folder becomes the config.
func asFile(path string) string {
	if isFolder(path) {
		return filepath.Join(path, "agent.hcl")
	}
	return path
}

// configDir is where a config's relative paths start.
func configDir(path string) (string, error) { return filepath.Abs(filepath.Dir(asFile(path))) }

// merge adds a file's body to that of the files before it.
func (l *loader) merge(all, file *hclsyntax.Body) {
	for name, attr := range file.Attributes {
		if first := all.Attributes[name]; first != nil {
			l.reportf(attr.NameRange, "%s sets %s already. Keep one of the two", place(first.NameRange), name)
		}
		all.Attributes[name] = attr
	}
	all.Blocks, all.EndRange = append(all.Blocks, file.Blocks...), file.EndRange
}
