/*
 * Ordinary command lines, each tried as a list of arguments and as a shell's script.
 *
 * What stands between ^ and ^ must become "***", and all else must stay. Backquotes group words
 * into one argument. %R, %H, %U and %B stand for random letters and digits, hexadecimal digits,
 * capitals and base64, so that this file holds nothing that a secret scanner would report.
 */
#include <stdlib.h>

#include "check.h"
#include "redact/redact.h"

/* clang-format off */
static const char *const with_secrets[] = {
    "python train.py --token ^swordfish^ --lr 1",
    "python train.py --hf_token=^swordfish^ --lr=1",
    "python train.py --hub_token ^%R^ --push_to_hub",
    "python train.py --apiKey ^swordfish^",
    "python train.py --wandb-key ^%H^",
    "python train.py --key ^swordfish^",
    "python train.py --acme_key ^hunter2^",
    "python train.py --db-pass ^swordfish^",
    "python train.py --pwd ^hunter2^",
    "python train.py --password ^1234^",
    "python train.py --client-secret ^swordfish^",
    "python train.py --label_key ^%H^",
    "python train.py --api-keys ^one^ ^two^ ^three^ --lr 1",
    "python train.py --credentials ^alice^ ^swordfish^ --lr 1",
    "python train.py --token ^%H^ ^%H^ data.csv",
    "python train.py --auth alice ^hunter2^",
    "python train.py --auth ^alice:swordfish^",
    "python train.py --use_auth_token ^%R^",
    "python train.py --no-token ^%R^",
    "python train.py logger.api_key=^swordfish^ lr=1",
    "python train.py api_keys=^[one,two]^ lr=1",
    "python train.py --opts wandb.api_key ^%H^ lr 0.1",
    "python train.py --set password ^swordfish^",
    "lm_eval --model_args pretrained=gpt2,token=^swordfish^,dtype=bf16",
    "lm_eval --model_args token=^swordfish^,dtype=bf16",
    "lm_eval --model_args=token=^%R^,dtype=bf16",
    "vllm serve gpt2 --api-key ^swordfish^ --port 8000",
    "jupyter lab --ServerApp.token=^swordfish^",
    "jupyter lab --IdentityProvider.token=^1234^",
    "python train.py --rdzv_token ^swordfish^ --acme-token=^123456^",
    "python train.py --ngc_key ^swordfish^ --pwd ^swordfish^",
    "env `API_TOKEN=^12|swordfish^` `API_KEY=^sword&fish^` train",
    "sh -c `train \"--token\" ^\"swordfish\"^ \"--lr\" \"1\"`",
    "pwsh -Command `$password = ^\"swordfish\"^; train`",
    "train --settings `token=^\"a b\"^ lr=1`",
    "curl -u alice.doe:^123456^ https://example.com",
    "train --config `{\"token\":\n  ^\"swordfish\"^}`",
    "curl -ualice:^swordfish^ https://example.com",
    "curl -H `Authorization: ^Api-Key swordfish^` example.com",
    "curl -H `Cookie: ^theme=dark; session=swordfish^` example.com",
    "train --store `Server=db;Uid=alice;Pwd=^swordfish^;Database=runs`",
    "env HF_TOKEN=^swordfish^ python train.py",
    "env ACME_KEY=^swordfish^ GH_PAT=^swordfish^ DB_PASS=^swordfish^ make",
    "docker run -e WANDB_API_KEY=^%H^ image",
    "srun --export=ALL,HF_TOKEN=^%R^,NCCL_DEBUG=INFO train.sh",
    "ssh node `HF_TOKEN=^swordfish^ python train.py`",
    "setenv HF_TOKEN ^hunter2^",
    "aws configure set aws_secret_access_key ^%R^",
    "ngrok config add-authtoken ^%R^",
    "wandb login ^%H^",
    "/venv/bin/wandb login --relogin ^swordfish^",
    "python -m wandb login ^%H^",
    "acme login ^%R^",
    "huggingface-cli login --token ^swordfish^",
    "docker login -u alice -p ^swordfish^ registry.example.com",
    "sshpass -p ^swordfish^ ssh -p 2222 node",
    "mysql -u alice -p^swordfish^ runs",
    "redis-cli -h db -a ^swordfish^ ping",
    "curl -u alice:^swordfish^ https://example.com",
    "curl --user alice:^swordfish^ https://example.com",
    "curl --user=alice:^swordfish^ https://example.com",
    "fetch user:^hunter2^",
    "migrate alice:^swordfish^@db.example.com:5432/runs",
    "curl -H `Authorization: ^Bearer swordfish^` example.com",
    "curl -H `X-Api-Key: ^swordfish^` example.com",
    "curl -H `PRIVATE-TOKEN: ^swordfish^` example.com",
    "curl -H `Cookie: ^session=swordfish^` example.com",
    "fetch --header `X-Acme: Bearer ^%R^`",
    "train --config `{\"api_key\": ^\"a b\"^, \"lr\": 1}`",
    "train --config `{\"db\":{\"password\":^\"swordfish\"^},\"lr\":1}`",
    "train --store `AccountName=runs;AccountKey=^%R==^;EndpointSuffix=example.com`",
    "train --store `host=db password=^swordfish^ dbname=runs`",
    "train --storage postgresql://alice:^swordfish^@db/runs",
    "git clone https://^%H^@example.com/repo",
    "git clone https://^%H^:^x-oauth-basic^@example.com/repo",
    "pip install -i https://__token__:^%R^@example.com/simple acme",
    "wget `https://example.com/a.tar?X-Amz-Credential=^%U^&X-Amz-Expires=60&X-Amz-Signature=^%H^`",
    "wget `https://example.com/a.tar?X-Goog-Signature=^%H^&alt=media`",
    "wget `https://example.com/a.tar?sv=2024&sig=^%R%3D^&sp=r`",
    "wget `https://example.com/a.tar?Expires=99&Signature=^%R^`",
    "wget `https://example.com/run?code=^%R^`",
    "train --notify https://hooks.slack.com/^services/T0/B0/%R^",
    "train --notify https://discord.com/api/webhooks/^123/%R^ --lr 1",
    "train --notify https://acme.webhook.office.com/^webhookb2/%H^",
    "curl https://api.telegram.org/bot^123:%R/sendMessage^",
    "train --webhook-url ^https://example.com/swordfish^",
    "train ^hf_%R^",
    "train -t ^hf_%R^ --lr 1",
    "train --model gpt2,^sk-%R^",
    "train ^sk-proj-%R-%R^ ^sk-ant-api03-%R^",
    "train ^ghp_%R^ ^github_pat_%R_%R^ ^glpat-%R^",
    "train ^xoxb-1-2-%R^",
    "train ^AKIA%U^ ^%B^",
    "train ^AIza%R^ ^ya29.%R^",
    "train ^nvapi-%R^ ^gsk_%R^ ^r8_%R^ ^dapi%H^",
    "train ^wandb_v1_%R^ ^local-%H^",
    "train ^pypi-AgE%R^ ^npm_%R^ ^dckr_pat_%R^",
    "train ^eyJhbGci%R.%R.%R^",
    "train `-----BEGIN %U PRIVATE KEY-----^\n%B\n%B\n-----END %U PRIVATE KEY-----^`",
    "python -c `wandb.login(key=^\"%H\"^, relogin=True)`",
    "python -c `login(^\"%H\"^)`",
    "python -c `os.environ.setdefault(\"HF_TOKEN\", ^\"swordfish\"^)`",
    "sh -c `echo ^%H^ | docker login -u alice --password-stdin`",
};

static const char *const harmless[] = {
    "python train.py --label_key y",
    "python train.py --label_key sentence1 --text_key=sentence2",
    "python train.py --input_key prompt --output_key response",
    "python train.py --reward_key=score",
    "python train.py --monitor_key val/loss",
    "python train.py --obs_keys image state --lr 1",
    "python train.py --ignore_keys past_key_values",
    "python train.py data.prompt_key=question data.train_files=train.parquet",
    "python train.py --max_new_token 64",
    "python train.py --max_new_tokens=4096",
    "python train.py --max-tokens 100000",
    "python train.py --train_tokens 300000000000",
    "python train.py --total_tokens 10B",
    "python train.py --eos_token_id 128009",
    "python train.py --stop_token_ids 128001 128009",
    "python train.py --eos_token `<|endoftext|>`",
    "python train.py --pad_token [PAD]",
    "python train.py --placeholder_token `<cat-toy>`",
    "python train.py --initializer_token toy",
    "python train.py --tokenizer meta-llama/Llama-3.1-8B-Instruct",
    "python train.py --num_key_value_heads 8",
    "python train.py --token-budget 100",
    "python train.py --token_dropout=0.1",
    "python train.py --level token --lr 1",
    "python train.py --use_auth_token True",
    "python train.py --token None",
    "python train.py --use-auth-token --lr 1",
    "python train.py --token $HF_TOKEN",
    "python train.py --api-key ${OPENAI_API_KEY}",
    "python train.py --token-file /run/token",
    "python train.py --password-file secrets.txt",
    "python train.py --secret-name wandb",
    "python train.py --credentials ~/.config/acme.json",
    "python train.py --ssh-key /home/alice/.ssh/id_rsa",
    "python train.py --s3_key data/shard-0001.tar",
    "python train.py --s3_key data/v2/train-00001.parquet",
    "python train.py --dataset_key cifar10 --model_key resnet50 --batch_key 10x_v3",
    "python train.py --class_token person --think_token `<think>` --lang_token en",
    "python train.py --prompt `a cookie floating above a secret garden`",
    "kubectl create secret generic wandb",
    "perf_analyzer -u localhost:8001 -a node.example.com:29500",
    "curl -H `Authorization: Bearer $TOKEN` example.com",
    "python train.py --forward-pass 2",
    "python train.py --keyframes=3 --monkey patch",
    "python train.py --signature serving_default",
    "python train.py --auth none",
    "python train.py --revision %H",
    "python train.py --resume 3fa85f64-5717-4562-b3fc-2c963f66afa6",
    "python train.py --output_dir hf_checkpoints_for_the_second_experiment",
    "python train.py --name sk-learn-baseline-on-all-features",
    "python train.py --model acme/model:v1@main",
    "python train.py --data /Users/Alice/Projects/VisionModels/Data1",
    "python train.py --data s3://bucket/key/part-0.tar",
    "python train.py --data `https://example.com/a.tar?download=true&page=2`",
    "python train.py +trainer@model=base hydra.run.dir=out",
    "python -u train.py",
    "python -u -m acme.cli:main",
    "launch --no-key train.py",
    "launch --no-key python train.py",
    "launch --no-password resnet50",
    "launch --use-token train.py",
    "torchrun --nproc_per_node 8 --rdzv_endpoint node1:29500 train.py",
    "python -m deepspeed.launcher.launch --world_info=eyJsb2NhbGhvc3QiOiBbMCwgMV19 train.py",
    "accelerate launch --config_file zero2.yaml train.py",
    "lm_eval --model_args pretrained=gpt2,dtype=bf16,add_bos_token=True",
    "env TOKENIZERS_PARALLELISM=false HF_HUB_DISABLE_IMPLICIT_TOKEN=1 train",
    "env PWD=/home/alice HF_TOKEN_PATH=/run/token train",
    "env CUDA_VISIBLE_DEVICES=GPU-3fa85f64-5717-4562-b3fc-2c963f66afa6 train",
    "mpirun -x WANDB_API_KEY python3 train.py",
    "docker run -e DB_PASSWORD trainer",
    "docker run -u 1000:1000 -p 8888:8888 -v /data/key:/mnt image",
    "docker run --user alice:alice image:1.0@sha256:%H",
    "docker run -u 1500123:1500001 image",
    "docker login registry.example.com",
    "wandb login --relogin",
    "ssh login python3 train.py",
    "srun -p login -N 2 train.sh",
    "git clone ssh://git@example.com/repo",
    "git clone git@example.com:acme/repo",
    "rsync alice@node:/data /scratch",
    "sh -c `HF_TOKEN=$(cat token) python train.py`",
    "sh -c `mkdir -p out && echo the key is near`",
};

static const char *const source_lines[] = {
    "run(['curl', '-u', 'bob:^hunter2horse^', url])",
    "routes = ['login', 'logout', 'mysql', 'curl']",
    "    login(token=^\"swordfish\"^, add_to_git_credential=True)",
    "    wandb.login(key=^'%H'^)",
    "    model = load(name, ^hf_%R^).cuda()",
    "    client = Client(api_key=^\"swordfish\"^).to(device)",
    "    os.environ[\"HF_TOKEN\"] = ^\"swordfish\"^",
    "    password: str = ^\"a b\"^",
    "    get(url, auth=^(\"alice\", \"hunter2\")^).json()",
    "    get(url, headers={\"Authorization\": ^\"Bearer swordfish\"^})",
    "    os.system(\"upload --token ^swordfish^ model.pt\")",
    "    load(\"https://example.com/a.pt?sig=^swordfish^\", device)",
    "    connect(\"postgres://alice:^swordfish^@db/runs\")",
    "  File \"/src/token.py\", line 3, in get_token\n    key = self.k_proj(hidden2)",
    "    model = load(name, token=args.token, password=password)",
    "    out = attention(query=q, key=k1, value=v)",
    "    best = sorted(runs, key=lambda run: run[\"loss\"])",
    "    batch = pick(batch, key=\"input_ids\", pad_token=\"<pad>\")",
    "    get(f\"{url}?token={token}\")",
    "    get(url + \"?token=\" + token)",
    "    language_token = f\"<|{language}|>\"",
    "    scores = x[:n]@w",
};

static const char *const labels[] = {
    "loaded with token=^%R^", "upload ^hf_%R^", "password: ^swordfish^",
    "token 128", "token=128", "key: attention", "aten::mm", "",
};
/* clang-format on */

static void add_random(struct buffer *out, unsigned char kind, uint64_t *seed)
{
    static const char all[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ/+";
    static const struct {
        size_t size, first, choices;
    } forms[] = {
        ['R'] = {34, 0, 62}, ['H'] = {40, 0, 16}, ['U'] = {16, 36, 26}, ['B'] = {40, 0, 64}};
    for (size_t i = 0; i < forms[kind].size; i++)
        buffer_add(out, &all[forms[kind].first + random_below(seed, forms[kind].choices)], 1);
}

/* The line as it is given, and as it must be stored. */
static void expand(const char *line, struct buffer *given, struct buffer *stored)
{
    uint64_t seed = strlen(line);
    bool is_secret = false;
    for (const char *at = line; *at; at++) {
        size_t start = given->size;
        if (*at == '^') {
            is_secret = !is_secret;
            buffer_add_text(stored, is_secret ? "***" : "");
        } else if (*at == '%' && strchr("RHUB", at[1])) {
            add_random(given, (unsigned char)*++at, &seed);
        } else {
            buffer_add(given, at, 1);
        }
        if (!is_secret)
            buffer_add(stored, buffer_text(given) + start, given->size - start);
    }
}

static struct text_list as_arguments(const char *line)
{
    struct text_list arguments = {0};
    while (*line) {
        bool is_group = *line == '`';
        size_t size = strcspn(line + is_group, is_group ? "`" : " ");
        text_list_add(&arguments, line + is_group, size);
        line += size + 2 * (size_t)is_group;
        line += *line == ' ';
    }
    return arguments;
}

static struct text_list as_script(const char *line)
{
    struct text_list arguments = text_list_copy(&TEXTS("bash", "-c", (char *)line));
    for (char *at = arguments.items[2]; *at; at++)
        if (*at == '`')
            *at = '\'';
    return arguments;
}

static size_t count_difference(const char *actual, const char *expected)
{
    if (strcmp(actual, expected) == 0)
        return 0;
    print_error("expected %s\n     got %s\n", expected, actual);
    return 1;
}

static size_t count_wrong(const char *given, const char *stored,
                          struct text_list (*form)(const char *))
{
    struct text_list arguments = form(given), expected = form(stored);
    struct text_list actual = redact_arguments(&arguments);
    size_t wrong = 0;
    assert_int_equal(actual.count, expected.count);
    for (size_t i = 0; i < actual.count; i++)
        wrong += count_difference(actual.items[i], expected.items[i]);
    text_list_free(&arguments);
    text_list_free(&expected);
    text_list_free(&actual);
    return wrong;
}

static void check_lines(const char *const *lines, size_t count, enum redacted_kind kind)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        struct buffer given = {0}, stored = {0};
        expand(lines[i], &given, &stored);
        if (kind == REDACT_ARGUMENT) {
            wrong += count_wrong(given.data, stored.data, as_arguments) +
                     count_wrong(given.data, stored.data, as_script);
        } else {
            char *actual = redact_text(buffer_text(&given), kind);
            wrong += count_difference(actual, buffer_text(&stored));
            free(actual);
        }
        buffer_free(&given);
        buffer_free(&stored);
    }
    assert_int_equal(wrong, 0);
}

TEST(commands_lose_their_secrets_and_nothing_else)
{
    check_lines(with_secrets, COUNT_OF(with_secrets), REDACT_ARGUMENT);
}

TEST(harmless_commands_stay_whole)
{
    check_lines(harmless, COUNT_OF(harmless), REDACT_ARGUMENT);
}

TEST(a_command_as_python_prints_it_loses_its_secrets)
{
    static const char *const lines[] = {
        "Command '['wandb', 'login', ^'%H'^]' returned non-zero exit status 1.",
        "Command '['/opt/bin/wandb', 'login', '--relogin', ^'%H'^]' timed out after 5 seconds",
        "Command '['docker', 'login', '-u', 'bob', '-p', ^'hunter2horse'^]' returned",
        "Command '['sshpass', '-p', ^'hunter2horse'^, 'ssh', '-p', '22', 'node']' returned",
        "Command '['mysql', '-p^hunter2horse^', 'runs']' returned",
        "Command '['curl', '-u', 'bob:^hunter2horse^', 'example.com']' returned",
        "Command '['mkdir', '-p', 'checkpoints']' returned",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct buffer given = {0}, stored = {0};
        expand(lines[i], &given, &stored);
        char *actual = redact_text(given.data, REDACT_ARGUMENT);
        assert_string_equal(actual, stored.data);
        free(actual);
        buffer_free(&given);
        buffer_free(&stored);
    }
}

TEST(source_lines_lose_only_secret_literals)
{
    check_lines(source_lines, COUNT_OF(source_lines), REDACT_SOURCE);
}

TEST(marks_and_messages_lose_only_secrets)
{
    check_lines(labels, COUNT_OF(labels), REDACT_LABEL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_lose_their_secrets_and_nothing_else),
        cmocka_unit_test(harmless_commands_stay_whole),
        cmocka_unit_test(a_command_as_python_prints_it_loses_its_secrets),
        cmocka_unit_test(source_lines_lose_only_secret_literals),
        cmocka_unit_test(marks_and_messages_lose_only_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
