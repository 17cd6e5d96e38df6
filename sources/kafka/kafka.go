// Package kafka is the source that reads topics as a member of a consumer group.
package kafka

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/kafka"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of a kafka source.
type Config struct {
	kafka.Config
	Topics         []string         `hcl:"topics" doc:"Topics to read."`
	TopicPattern   string           `hcl:"topic_pattern" doc:"In place of topics: a regular expression for whole names. New topics that match are read too."`
	Group          string           `hcl:"group" default:"weblog-agent" doc:"Consumer group. Agents in one group share the partitions. Name Flume's group to go on from its offsets."`
	StartAt        string           `hcl:"start_at" default:"earliest" oneof:"earliest,latest" doc:"Where the first run starts in a partition for which the group has no offset."`
	Format         string           `hcl:"format" default:"text" oneof:"text,flume" doc:"text takes the value for the body; flume unpacks the records of Flume's Kafka channel."`
	SessionTimeout setting.Duration `hcl:"session_timeout" default:"45s" doc:"How long the group keeps the partitions of an agent that has stopped."`
}

type source struct {
	Config
	cluster   *kafka.Cluster
	pattern   *regexp.Regexp
	status    *status.Board
	clusterID atomic.Pointer[string]
	reported  error // the latest failure
}

// New makes a kafka source.
func New(cfg Config, env component.Env) (component.Source, error) {
	env.Schema.Add(timeField, topicField, partitionField, offsetField, keyField, tombstoneField, event.AnyField)
	cluster, err := cfg.Load(env)
	s := &source{Config: cfg, cluster: cluster, status: env.Status}
	s.clusterID.Store(new(""))
	errs := []error{err}
	s.Topics = nil
	for _, entry := range cfg.Topics {
		for topic := range strings.SplitSeq(entry, ",") { // as Flume lists them
			topic = strings.TrimSpace(topic)
			s.Topics = append(s.Topics, topic)
			if err := kafka.CheckTopic(topic); err != nil {
				errs = append(errs, setting.Errorf("topics", "%w. For a regular expression, use topic_pattern", err))
			}
		}
	}
	if (len(s.Topics) == 0) == (cfg.TopicPattern == "") {
		errs = append(errs, setting.Errorf("topics", `set either this or topic_pattern, as in: topics = ["weblogs"]`))
	} else if cfg.TopicPattern != "" {
		if _, err := regexp.Compile(cfg.TopicPattern); err != nil {
			errs = append(errs, &setting.Error{Name: "topic_pattern", Err: err})
		} else {
			s.pattern, err = regexp.Compile("^(?:" + cfg.TopicPattern + ")$")
			errs = append(errs, err)
		}
	}
	if cfg.Group == "" {
		errs = append(errs, setting.Errorf("group", "is empty"))
	}
	if cfg.SessionTimeout.Duration < time.Second {
		errs = append(errs, setting.Errorf("session_timeout", "must be a second or more; brokers usually ask for 6s"))
	}
	return s, errors.Join(errs...)
}

func (s *source) Reads(topic string) bool {
	return slices.Contains(s.Topics, topic) || s.pattern != nil && s.pattern.MatchString(topic)
}

// subscribes is Reads for a topic that is there. A pattern never takes Kafka's own.
func (s *source) subscribes(t kadm.TopicDetail) bool {
	return s.Reads(t.Topic) && (!t.IsInternal || s.pattern == nil)
}

func (s *source) Cluster() *kafka.Cluster { return s.cluster }
func (s *source) ClusterID() string       { return *s.clusterID.Load() }

// errRejoin ends a session whose partitions must be looked at afresh.
var errRejoin = errors.New("rejoin")

func (s *source) Run(ctx context.Context, in component.Intake) error {
	r := &run{source: s, in: in, positions: map[partitionKey]*position{}}
	if err := r.restore(in.Marks); err != nil {
		return err
	}
	for ; ctx.Err() == nil; pause(ctx) {
		if err := r.session(ctx); !errors.Is(err, errRejoin) && ctx.Err() == nil {
			s.reported = err
			return err
		}
	}
	if s.status.Failing(component.RunKey) { // a stop is no cure
		return s.reported
	}
	return nil
}

func pause(ctx context.Context) { sleep(ctx, 100*time.Millisecond) }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
