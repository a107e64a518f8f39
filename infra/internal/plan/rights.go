package plan

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/store"
)

// The timer is in none of these lists. It has every right, since it runs any step whose events do not arrive.
var (
	timerOnly   []dispatch.Function
	uploader    = []dispatch.Function{dispatch.Upload}
	archiver    = []dispatch.Function{dispatch.Archive}
	loaders     = []dispatch.Function{dispatch.Upload, dispatch.Deltalog}
	allHandlers = []dispatch.Function{dispatch.Upload, dispatch.Deltalog, dispatch.Archive}
)

var (
	read   = []string{"s3:GetObject"}
	write  = []string{"s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"}
	remove = []string{"s3:DeleteObject"}
	own    = slices.Concat(write, remove)
)

// folderRights says what the roles on AWS may do with the objects in each kind of folder.
var folderRights = []struct {
	use     use
	holders []dispatch.Function
	actions []string
}{
	{work, allHandlers, own},
	// Before an ordered merge, deltalog looks for older files and their control files.
	{source, allHandlers, read},
	{archivedSource, archiver, remove},
	{table, loaders, own},
	{copyTarget, uploader, own},
	{archive, archiver, write},
	// A replay whose table changed under it is read again, and a file is compared with the last of its name.
	{archive, loaders, read},
	{expiring, timerOnly, remove},
	{listing, timerOnly, write},
}

// right is on something other than a folder, and is never widened.
type right struct {
	holders            []dispatch.Function
	actions, resources []string
}

// otherRights spells its resources with arn, which goes on from the partition.
func (l Loaded) otherRights(arn func(rest string) string) []right {
	inside, _ := l.split(inS3)
	return []right{
		// Without this S3 answers 403 for a missing key, and a 403 is never taken for "absent".
		{allHandlers, []string{"s3:ListBucket"}, inside.spell(func(at store.Location) string { return arn("s3:::" + at.Bucket) }, slices.Concat(watched, written)...)},
		{allHandlers, []string{"kms:Decrypt", "kms:GenerateDataKey"}, inside.given(func(s store.Settings) string { return keyARN(s, arn) })},
		{allHandlers, []string{"sts:AssumeRole"}, l.given(func(s store.Settings) string { return s.RoleARN })},
		l.glueRight(arn),
		{allHandlers, []string{"secretsmanager:GetSecretValue"}, l.secretARNs(arn)},
	}
}

func holds(function dispatch.Function, holders []dispatch.Function) bool {
	return function == dispatch.List || slices.Contains(holders, function)
}

// given lists what the settings of S3 folders have for one key.
func (p Plan) given(value func(store.Settings) string) []string {
	var values []string
	for _, pl := range p.places {
		if inS3(pl.at) && value(pl.settings) != "" {
			values = append(values, value(pl.settings))
		}
	}
	return distinct(values)
}

// keyARN is empty for an alias, through which IAM grants nothing.
func keyARN(s store.Settings, arn func(string) string) string {
	switch {
	case s.KMSKey == "" || strings.Contains(s.KMSKey, "alias/"):
		return ""
	case strings.HasPrefix(s.KMSKey, "arn:"):
		return s.KMSKey
	}
	return arn("kms:*:*:key/" + s.KMSKey)
}

// KeyAliases lists the KMS keys that the template cannot grant by itself.
func (p Plan) KeyAliases() []string {
	p, _ = p.split(inS3)
	return slices.DeleteFunc(p.given(func(s store.Settings) string { return s.KMSKey }), func(key string) bool { return !strings.Contains(key, "alias/") })
}
