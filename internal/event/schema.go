package event

import "slices"

// Schema lists the fields that events can have at some point of a pipeline, so
// that a misspelt name is an error at load.
type Schema []Field

// AnyField stands in a schema for fields that only the events themselves name, such as headers.
var AnyField = Field{Name: "*"}

// Add records fields, replacing those of the same name.
func (s *Schema) Add(fields ...Field) {
	for _, f := range fields {
		old, _ := s.Find(f.Name)
		f.Cut = f.Cut || old.Cut
		s.Remove(f.Name)
		*s = append(*s, f)
	}
}

// AddCut records fields whose values stand in the body.
func (s *Schema) AddCut(fields ...Field) {
	for _, f := range fields {
		f.Cut = true
		s.Add(f)
	}
}

// Merge adds the fields of another source. A name with two types gets one that holds both.
func (s *Schema) Merge(other Schema) {
	for _, f := range other {
		if old, known := s.Find(f.Name); known && old.Type != f.Type {
			both := String
			if old.Type.Numeric() && f.Type.Numeric() {
				both = Float
			}
			f.Type = both
		}
		s.Add(f)
	}
}

// Find looks a field up, the body and the time included. One that is not declared is a string.
func (s Schema) Find(name string) (f Field, declared bool) {
	if i := slices.IndexFunc(s, func(f Field) bool { return f.Name == name }); i >= 0 {
		return s[i], true
	}
	if name == TimeField {
		return timeField, true
	}
	return Field{Name: name}, name == BodyField
}

// Open reports that events may have fields that are not declared.
func (s Schema) Open() bool { return slices.Contains(s, AnyField) }

// Remove forgets a field.
func (s *Schema) Remove(name string) {
	*s = slices.DeleteFunc(*s, func(f Field) bool { return f.Name == name })
}

// Names lists what a config may refer to. Every event has a body and a time.
func (s Schema) Names() []string {
	names := []string{BodyField, TimeField}
	for _, f := range s {
		if f.Name != TimeField {
			names = append(names, f.Name)
		}
	}
	return names
}
