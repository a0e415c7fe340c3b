#!/usr/bin/python3
"""A stand-in for the CloudWatch agent and its control script. It ships journals and files, and nothing else."""
import glob, json, os, shutil, subprocess, sys, threading, time

ROOT = '/opt/aws/amazon-cloudwatch-agent'
SETTINGS = f'{ROOT}/etc/amazon-cloudwatch-agent.d'
SOURCES = {'journald': 'units', 'files': 'file_path'}


def entries(path):
    with open(path) as file:
        collected = json.load(file)['logs']['logs_collected']
    for kind, section in collected.items():
        for entry in section['collect_list']:
            if set(entry) != {SOURCES[kind], 'log_group_name', 'log_stream_name'}:
                sys.exit(f'The stand-in does not take {entry}')
            yield entry


def call(action, request):
    """Calls CloudWatch Logs with the keys that the node's role has now. Returns the error, if any."""
    with open('/run/sandbox/aws.env') as file:
        aws = dict(line.strip().split('=', 1) for line in file)
    done = subprocess.run(
        ['curl', '--silent', '--show-error', '--fail-with-body', '--data-binary', '@-',
         '--aws-sigv4', f'aws:amz:{aws["AWS_REGION"]}:logs',
         '--user', f'{aws.get("AWS_ACCESS_KEY_ID")}:{aws.get("AWS_SECRET_ACCESS_KEY")}',
         '--header', 'content-type: application/x-amz-json-1.1', '--header', f'x-amz-target: Logs_20140328.{action}',
         f'{os.environ["AWS_ENDPOINT_URL"]}/'],
        input=json.dumps(request), text=True, capture_output=True)
    return done.stdout + done.stderr if done.returncode else None


def ship(entry):
    """Like the real agent, it reads a journal from its end, and a file from its start and through rotations."""
    units = [f'--unit={unit}' for unit in entry.get('units', [])]
    reader = ['journalctl', '--follow', '--lines=0', '--output=json', *units] if units else \
        ['tail', '--lines=+1', '-F', entry['file_path']]
    stream = {'logGroupName': entry['log_group_name'], 'logStreamName': entry['log_stream_name']}
    events = []

    def read():
        for line in subprocess.Popen(reader, stdout=subprocess.PIPE, text=True).stdout:
            events.append({'timestamp': int(time.time() * 1000), 'message': line.rstrip('\n')})

    threading.Thread(target=read).start()
    while True:
        time.sleep(2)
        batch = events[:200]
        error = batch and call('PutLogEvents', {**stream, 'logEvents': batch})
        if error and 'ResourceNotFound' in error:
            error = call('CreateLogStream', stream)
        elif not error:
            del events[:len(batch)]
        if error:
            print(error, flush=True)


if sys.argv[0].endswith('-ctl'):
    options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
    source = options.pop('-c', '').removeprefix('file:')
    if options != {'-a': 'append-config', '-m': 'ec2'} or not list(entries(source)):
        sys.exit('The stand-in takes only: -a append-config -m ec2 -c file:PATH')
    shutil.copy(source, f'{SETTINGS}/file_{os.path.basename(source)}')
else:
    for settings in glob.glob(f'{SETTINGS}/*'):
        for one in entries(settings):
            threading.Thread(target=ship, args=[one]).start()
    threading.Event().wait()
