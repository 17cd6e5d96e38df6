package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"weblog-agent/internal/component"
	"weblog-agent/internal/store/storetest"
)

func TestMain(m *testing.M) {
	minio.DefaultRetryUnit = time.Millisecond
	m.Run()
}

// fake is a server that misbehaves on cue, and a Bucket on it.
type fake struct {
	*testing.T
	*Bucket
	objects *s3mem.Backend
	honest  http.Handler
	fault   atomic.Pointer[fault]
	gets    atomic.Int32
}

// A fault reports whether it has answered.
type fault func(http.ResponseWriter, *http.Request) bool

const secret, token = "hunter2-secret", "hunter2-token"

func newFake(t *testing.T) *fake {
	f := &fake{T: t, objects: s3mem.New()}
	f.must(f.objects.CreateBucket("logs"))
	f.honest = gofakes3.New(f.objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			f.gets.Add(1)
		}
		if fault := f.fault.Load(); fault == nil || !(*fault)(w, r) {
			f.honest.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	f.Bucket, err = Config{Endpoint: server.URL, Region: "us-east-1", AccessKey: "key", SecretKey: secret, SessionToken: token}.Bucket("logs", component.Env{})
	f.must(err)
	return f
}

func (f *fake) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fake) inject(next fault) { f.fault.Store(&next) }

func (f *fake) seed(name, content string) {
	_, err := f.objects.PutObject("logs", keyOf(name), map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}, strings.NewReader(content), int64(len(content)), nil)
	f.must(err)
}

func (f *fake) put(name string, content []byte) error {
	return f.Put(f.Context(), name, int64(len(content)), func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// want also wants no upload left open, and all memory given back.
func (f *fake) want(name string, content []byte) {
	f.Helper()
	f.fault.Store(nil)
	var got []byte
	if object, err := f.objects.GetObject("logs", keyOf(name), nil); err == nil {
		got, _ = io.ReadAll(object.Contents)
	}
	if !bytes.Equal(got, content) {
		f.Errorf("%s holds %d bytes that are not the %d wanted", name, len(got), len(content))
	}
	open, err := f.core.ListMultipartUploads(f.Context(), "logs", "", "", "", "", 100)
	if f.must(ignoreNoSuchUpload(err)); len(open.Uploads) > 0 || len(f.parts) > 0 {
		f.Errorf("%d uploads are open, and %d parts in memory", len(open.Uploads), len(f.parts))
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, more string) bool {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>About %s.</Message>%s</Error>", code, token, more)
	return true
}

func step(r *http.Request) string {
	switch query := r.URL.Query(); {
	case query.Has("partNumber"):
		return "part"
	case query.Has("uploads"):
		return map[string]string{"POST": "begin", "GET": "sweep"}[r.Method]
	case query.Has("uploadId"):
		return map[string]string{"POST": "complete", "DELETE": "abort"}[r.Method]
	}
	return r.Method
}

var twoParts = bytes.Repeat([]byte("0123456789abcdefg"), partSize/17+1)

func TestContract(t *testing.T) {
	f := newFake(t)
	storetest.Run(t, f.Bucket, "/in", f.seed)
}

func TestSizesAroundAPart(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	for _, size := range []int{1, partSize, partSize + 1} {
		f.must(f.put(fmt.Sprint("/", size), twoParts[:size]))
		f.want(fmt.Sprint("/", size), twoParts[:size])
	}
}

// The server does each step and then loses the answer, while aborts fail.
func TestLostAnswersLeaveOneObjectAndNoUpload(t *testing.T) {
	for _, lost := range []string{"begin", "part", "complete"} {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			f := newFake(t)
			f.inject(func(_ http.ResponseWriter, r *http.Request) bool {
				if step(r) == lost {
					f.honest.ServeHTTP(httptest.NewRecorder(), r)
				} else if step(r) != "abort" {
					return false
				}
				panic(http.ErrAbortHandler)
			})
			if f.put("/a", twoParts) == nil {
				t.Fatal("no error")
			}
			f.fault.Store(nil)
			again := append([]byte("other bytes for the same events"), twoParts...)
			if f.must(f.put("/a", again)); lost == "complete" {
				again = twoParts
			}
			f.want("/a", again)
		})
	}
}

func TestFailedUploadIsAborted(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	ctx, stop := context.WithCancel(t.Context())
	err := f.Put(ctx, "/a", 1<<30, func(w io.Writer) error {
		_, err := w.Write(twoParts)
		stop()
		return errors.Join(err, ctx.Err())
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.want("/a", nil)
}

func TestWriterWhoMayNotLookOverwritesNothing(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	f.seed("/a", "first")
	f.inject(func(w http.ResponseWriter, r *http.Request) bool {
		if step(r) == "complete" && r.Header.Get("If-None-Match") == "*" { // the fake checks it only on a plain put
			return refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed", "")
		}
		return (step(r) == "HEAD" || step(r) == "sweep") && refuse(w, r, http.StatusForbidden, "AccessDenied", "")
	})
	f.must(f.put("/a", []byte("second")))
	if err := f.put("/a", twoParts); !errors.Is(err, ErrNotSwept) {
		t.Errorf("got %v", err)
	}
	f.want("/a", []byte("first"))
}

func TestServerWithoutConditions(t *testing.T) {
	f := newFake(t)
	f.inject(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("If-None-Match") != "" && refuse(w, r, http.StatusNotImplemented, "NotImplemented", "")
	})
	f.must(errors.Join(f.put("/a", []byte("first")), f.put("/a", []byte("second"))))
	f.want("/a", []byte("first"))
}

func TestUploadsShareTheirMemory(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	ctx, stop := context.WithCancel(t.Context())
	var parts atomic.Int32
	f.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		if step(r) != "part" {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		if parts.Add(1) == partsInMemory {
			stop()
		}
		<-r.Context().Done()
		return true
	})
	var taken atomic.Int64
	var uploads sync.WaitGroup
	for i := range 4 {
		uploads.Go(func() {
			_ = f.Put(ctx, fmt.Sprint("/", i), 1<<40, func(w io.Writer) (err error) {
				for err == nil {
					var n int
					n, err = w.Write(twoParts[:1<<20])
					taken.Add(int64(n))
				}
				return err
			})
		})
	}
	// Each upload may take one more part, which the stop has freed.
	if uploads.Wait(); taken.Load() > (partsInMemory+4)*partSize {
		t.Errorf("took %d bytes while the server stored none", taken.Load())
	}
	f.want("/0", nil)
}

func TestSilentServerIsAskedOnce(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	f.wire.patience = 50 * time.Millisecond
	var asked atomic.Int32
	f.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		asked.Add(1)
		<-r.Context().Done()
		return true
	})
	if err := f.put("/a", []byte("x")); err == nil || !strings.Contains(err.Error(), "stays silent") || asked.Load() > 1 {
		t.Errorf("after %d requests: %v", asked.Load(), err)
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	for _, c := range []struct {
		status           int
		code, more, want string
		ahead            time.Duration
	}{
		{403, "SignatureDoesNotMatch", "", "the secret key is not the one for this access key; check access_key and secret_key", 0},
		{403, "InvalidAccessKeyId", "", "does not know this access key", 0},
		{400, "ExpiredToken", "", "session token is wrong or has expired", 0},
		{403, "RequestTimeTooSkewed", "", "are 1h0m0s apart", time.Hour},
		{403, "AccessDenied", "", "are 20m0s apart", -20 * time.Minute},
		{403, "AccessDenied", "<Region>eu-west-1</Region>", `check the policies of bucket "logs"`, 0},
		{404, "NoSuchBucket", "", `there is no bucket "logs"`, 0},
		{400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>", `in the region "eu-west-1", not "us-east-1"`, 0},
		{301, "PermanentRedirect", "<Region>eu-west-1</Region>", `in the region "eu-west-1"`, 0},
		{503, "SlowDown", "", "SlowDown: About (secret)", 0},
		{502, "", "<html>", "is not an S3 error", 0},
	} {
		f := newFake(t)
		f.inject(func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("Date", time.Now().Add(c.ahead).UTC().Format(http.TimeFormat))
			return refuse(w, r, c.status, c.code, c.more)
		})
		_, statErr := f.Stat(t.Context(), "/a")
		for _, err := range []error{f.put("/a", []byte("x")), statErr} {
			if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v", c.code, err)
			}
		}
	}
}

func TestCopyThatFailsLateDeletesNothing(t *testing.T) {
	f := newFake(t)
	f.seed("/a", "only copy")
	f.inject(func(w http.ResponseWriter, r *http.Request) bool {
		return step(r) == "PUT" && refuse(w, r, http.StatusOK, "InternalError", "")
	})
	if f.Rename(t.Context(), "/a", "/b") == nil {
		t.Error("no error")
	}
	f.want("/a", []byte("only copy"))
}

func TestReadingGoesOnAfterABreak(t *testing.T) {
	f := newFake(t)
	content := twoParts[:100_000]
	f.seed("/a", string(content))
	f.inject(func(w http.ResponseWriter, r *http.Request) bool {
		if step(r) != "GET" || f.gets.Load() > 1 {
			return false
		}
		f.honest.ServeHTTP(halfWriter{w}, r)
		return true
	})
	entry, err := f.Stat(t.Context(), "/a")
	f.must(err)
	file, err := f.Open(t.Context(), entry)
	f.must(err)
	got, err := io.ReadAll(io.NewSectionReader(file, 0, entry.Size))
	if f.must(errors.Join(err, file.Close())); !bytes.Equal(got, content) || f.gets.Load() != 2 {
		t.Errorf("got %d bytes in %d requests", len(got), f.gets.Load())
	}
}

type halfWriter struct{ http.ResponseWriter }

func (w halfWriter) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p[:len(p)/2])
	panic(http.ErrAbortHandler)
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	const profiles = "[default]\r\naws_access_key_id = file\r\naws_secret_access_key = s\r\n[ops]\naws_access_key_id = ops\naws_secret_access_key = s\n"
	for _, c := range []struct {
		config          Config
		env, file, want string
	}{
		{Config{AccessKey: "config\n", SecretKey: "s"}, "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s", profiles, "key config."},
		{Config{Profile: "ops"}, "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s", profiles, "key ops."},
		{Config{}, "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s", profiles, "key env."},
		{Config{}, "AWS_PROFILE=ops", profiles, "key ops."},
		{Config{}, "", "\ufeff" + profiles, "key file."},
		{Config{}, "", "", "key role."},
		{Config{}, "", "[default]\nregion = here\n", "key role."},
		{Config{}, "", "[default]\ncredential_process = /no/such/program now\n", "no such file"},
		{Config{}, "AWS_ACCESS_KEY_ID=env", profiles, "only one of the two"},
		{Config{}, "AWS_PROFILE=typo", profiles, `"typo" does not exist`},
		{Config{}, "", "[default]\naws_secret_access_key hunter2\n", "delimiter not found"},
	} {
		dir := t.TempDir()
		for _, name := range []string{"ACCESS_KEY_ID", "ACCESS_KEY", "SECRET_ACCESS_KEY", "SECRET_KEY", "PROFILE"} {
			t.Setenv("AWS_"+name, "")
		}
		for pair := range strings.FieldsSeq(c.env + " AWS_CONFIG_FILE=" + dir + "/none AWS_SHARED_CREDENTIALS_FILE=" + dir + "/keys") {
			name, value, _ := strings.Cut(pair, "=")
			t.Setenv(name, value)
		}
		k, err := c.config.keyring()
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "keys"), []byte(c.file), 0o600)); err != nil {
			t.Fatal(err)
		}
		role := place{Provider: &credentials.Static{AccessKeyID: "role", SecretAccessKey: "s"}}
		k.places = append(k.places[:min(2, len(k.places))], role) // never the real one, which is on the network
		keys, err := k.Retrieve()
		if got := fmt.Sprintf("key %s. %v", keys.AccessKeyID, err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for want, c := range map[string]Config{
		"endpoint: must be only": {Endpoint: "https://key:hunter2@127.0.0.1"},
		"with no bucket":         {Endpoint: "127.0.0.1:9000/logs"},
		"secret_key: is needed":  {AccessKey: "key"},
		"access_key: is needed":  {SecretKey: secret},
	} {
		if _, err := c.Bucket("logs", component.Env{}); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("my-bucket/weblogs/../a", "a/b")
	f.Fuzz(func(t *testing.T, rest, start string) {
		if bucket, name, err := ParseURL("s3://" + rest); err == nil {
			url := (&Bucket{name: bucket}).URL(name)
			if again, nameAgain, err := ParseURL(url); err != nil || again != bucket || nameAgain != name {
				t.Errorf("%q gives %q and %q, %v", url, again, nameAgain, err)
			}
		}
		if _, _, err := ParseURL("s3://key:" + start + "hunter2@my-bucket"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with keys in the URL: %v", err)
		}
	})
}
