# The file gputime-token, beside this one, holds GPUTIME_TOKEN.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gputime
    authorization:
      credentials_file: gputime-token
    static_configs:
      - targets: [gpu-1.example.org:8050, gpu-2.example.org:8050]
