package agent

// Declarer is a sink whose files a table can read.
type Declarer interface {
	// DDL is Hive's SQL for that table, which is named after the sink unless its settings give a name.
	DDL(sink string) (string, error)
}

// Declarers gives the sinks that are such, in the config's order.
func (a *Agent) Declarers(yield func(name string, sink Declarer) bool) {
	for _, s := range a.now().config.Sinks {
		if declarer, ok := s.Sink.(Declarer); ok && !yield(s.Name, declarer) {
			return
		}
	}
}
