#!/bin/sh
# Runs a one-node Slurm in the present folder until standard input ends. It needs a network namespace of its own.
set -eu
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
cat >slurm.conf <<CONF
ClusterName=local
SlurmctldHost=$(uname -n | cut -d. -f1)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$PWD/munge.sock
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=n1 Default=YES State=UP
CONF
export SLURM_CONF="$PWD/slurm.conf"
mkdir -p state spool
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged -F -f --key-file=munge.key --socket="$PWD/munge.sock" --pid-file=munge.pid --seed-file=munge.seed >munge.log 2>&1 &
until [ -S munge.sock ]; do kill -0 $! && sleep 0.1 || exit 1; done
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N n1 >slurmd.log 2>&1 &
until sinfo 2>&1 | grep -q ' idle '; do kill -0 $! && sleep 0.2 || exit 1; done
echo ready
cat >/dev/null
